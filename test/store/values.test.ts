import fc from 'fast-check'
import { hashOf } from 'pawl-agent'
import { expect, test } from 'vitest'
import { appOf, resultsSeen } from '../runs/support.ts'
import { call, eventsOf, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'

const unit = fc.oneof(
  fc.nat(0xffff).map((code) => String.fromCharCode(code)),
  fc.constantFrom(
    '\0',
    '\ud800',
    '\udfff',
    '🧾',
    '\\',
    '\\ud800',
    '\\u0000',
    '"',
    '\u2028',
    '\ufeff',
    '\ufffd',
  ),
)
const short = fc.oneof(fc.string({ unit }), fc.constantFrom('__proto__', 'constructor', 'toJSON', '0'))
/** Strings of 4,096 characters or more are stored apart from their records. */
const string = fc.oneof(
  short,
  short.map((text) => text.padEnd(4096, 'x') + text),
)
const object = fc.array(fc.tuple(short, string), { maxLength: 3 }).map(Object.fromEntries)

test('any string comes back from the store as it went in, wherever it was', async () => {
  const store = await newStore()
  const [writer, reader] = [await openRuntime({ store }), await openRuntime({ store })]
  const roundTrip = fc.asyncProperty(string, object, async (text, value) => {
    const script = [{ reasoning: `.${text}`, ...call('echo', value) }, call('say'), `.${text}`, 'Done.']
    const app = appOf(script, { echo: { run: (input) => input }, say: { run: () => text } })
    const { id } = await writer.run(app, { objective: `.${text}`, inputs: value })
    const before = JSON.stringify(app.model.requests.at(-1).prompt).slice(0, -1)

    expect((await reader.show(id)).output).toBe(`.${text}`)
    const [{ contract }] = await eventsOf(reader, id, 'turn.started')
    expect(JSON.stringify(contract)).toBe(JSON.stringify({ objective: `.${text}`, inputs: value }))
    await reader.send(id, 'More', { app })
    expect(JSON.stringify(app.model.requests.at(-1).prompt).slice(0, before.length)).toBe(before)
    expect(JSON.stringify(resultsSeen(app).map((output) => output.value))).toBe(JSON.stringify([value, text]))
  })
  await fc.assert(roundTrip, { seed: 1, numRuns: 60 })
})

test('values that differ by one code unit have different hashes, and the order of keys makes none', () => {
  const distinct = fc.property(short, unit, unit, (text, a, b) => {
    const [left, right] = [text + a, text + b]
    for (const wrap of [(it) => it, (it) => [it, '\ud800'], (it) => ({ [it]: 1 })]) {
      expect(hashOf(wrap(left)) === hashOf(wrap(right))).toBe(a === b)
    }
    expect(hashOf({ x: left, y: right })).toBe(hashOf({ y: right, x: left }))
  })
  fc.assert(distinct, { seed: 1, numRuns: 2000 })
})
