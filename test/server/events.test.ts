import { tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, test } from 'vitest'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { shop, simpleApp, wordByWord } from './apps.ts'
import { collect, gate, openServer } from './server.ts'

const stored = (events) => events.filter((event) => 'seq' in event)
const seqs = (events) => stored(events).map(({ seq }) => seq)
const upTo = (last) => Array.from({ length: last }, (_, index) => index + 1)

function longApp(steps, result = 'ok') {
  const tools = { look: tool({ effect: 'read', run: () => result }) }
  return simpleApp(({ step }) => (step < steps ? call('look') : 'Done.'), { tools })
}

test("a stream holds the library's events, whatever is in their text, and ends with the run", async () => {
  const { post, stream, store } = await openServer({
    applications: [longApp(2, 'a\n\nid: 99\r\ndata: \ud800')],
  })
  await post('runs', { id: 'one', task: 'Go' })
  const events = stored(await collect(stream('runs/one/events')))
  const expected = await eventsOf(await openRuntime({ store }), 'one')
  expect(events).toEqual(expected.map((event) => ({ ...event, lastEventId: String(event.seq) })))
})

test('a client that drops after each few events goes on from Last-Event-ID', async () => {
  const { post, stream, send } = await openServer({ applications: [longApp(20)] })
  await post('runs', { id: 'one', task: 'Go' })
  const heard = []
  while (heard.at(-1)?.type !== 'run.completed') {
    for await (const event of stream('runs/one/events?after=0', {
      'last-event-id': heard.at(-1)?.lastEventId ?? '',
    })) {
      if ('seq' in event && heard.push(event) % 7 === 0) break
    }
  }
  expect(seqs(heard)).toEqual(upTo(heard.length))

  const status = async (last) =>
    (await send('runs/one/events', { headers: { 'last-event-id': last } })).status
  expect([await status(heard.length), await status(heard.length + 1), await status('x')]).toEqual([
    204, 400, 400,
  ])
})

test('a stream lasts through a wait, and follows what other processes write', async () => {
  const { app } = shop()
  const { store, stream } = await openServer()
  const runtime = await openRuntime({ store })
  const { pending } = await runtime.run(app, 'Go', { id: 'one' })
  const heard = []
  for await (const event of stream('runs/one/events')) {
    heard.push(event)
    if (event.type === 'run.waiting')
      await runtime.approve('one', pending[0].id).then(() => runtime.resume('one'))
  }
  expect(heard.at(-1).type).toBe('run.completed')
  expect(seqs(heard)).toEqual(upTo(heard.length))
})

test('text streams before it is stored, and a late client gets its start', async () => {
  const [three, four] = [gate(), gate()]
  const gates = { 'three ': three.opened, four: four.opened }
  const model = wordByWord(scriptedModel(['One two three four']), (word) => gates[word])
  const { post, stream } = await openServer({ applications: [simpleApp([], { model })] })
  await post('runs', { id: 'one', task: 'Count' })

  let text = ''
  for await (const event of stream('runs/one/events')) {
    if (event.type !== 'text.delta') continue
    expect([event.offset, event.lastEventId]).toEqual([text.length, undefined])
    text += event.text
    if (text === 'One two ') three.open()
    if (text === 'One two three ') break
  }
  const late = []
  for await (const event of stream('runs/one/events')) {
    if (event.type === 'text.delta' && late.push(event)) four.open()
  }
  expect(late[0]).toMatchObject({ trace: 'root', offset: 0, text: 'One two three ' })
})

test('a stalled client holds up nobody, and misses nothing', async () => {
  const { post, stream } = await openServer({ applications: [longApp(190, 'x'.repeat(31_000))] })
  await post('runs', { id: 'one', task: 'Go' })
  const stalled = stream('runs/one/events')
  const first = await stalled.next()

  const others = await Promise.all([1, 2, 3].map(() => collect(stream('runs/one/events'))))
  const all = upTo(others[0].at(-1).seq)
  for (const events of [...others, [first.value, ...(await collect(stalled))]])
    expect(seqs(events)).toEqual(all)
})
