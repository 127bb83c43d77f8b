import { createHash } from 'node:crypto'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { loadApplication, readTasks } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { appOf, complete } from '../crash/scenarios.mjs'
import { worldIn } from '../crash/world.mjs'
import { addingApp, GOOD, IDLE, overHttp, sums } from '../harness/world.ts'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { changesTo, fuzz, outcomeOf, slipsIn } from './fuzz.ts'

const APP = `id: triage
version: "1"
model:
  script: [{ calls: [{ name: customer, input: { id: C1 } }] }, Done.]
roles:
  main: &role
    instructions: |
      Answer with the category.
    tools: [lookups]
    delegates: [helper]
    askHuman: { simulate: [echo, yes] }
  helper: { <<: *role, delegates: [], context: { window: 8000 } }
tools:
  customer:
    input: { type: object, properties: { id: { type: string, pattern: ^C } }, required: [id] }
    command: [node, customer.mjs]
    effect: read
    timeout: 5000
toolSets: { lookups: { tools: [customer] } }
checks:
  - { id: finished, notMatch: TODO, flags: i }
  - { id: typed, schema: { enum: [a, b] } }
  - { id: polite, judge: It is polite. }
adopt: { command: [cat], approval: true }
limits: { steps: 40 }
prices: { m: { input: 1, output: 2 } }
`

describe('an app file', () => {
  test.each([
    ['slips in its text', slipsIn(APP)],
    [
      'a value of the wrong kind',
      changesTo(parse(APP, { merge: true })).map(({ changed }) => JSON.stringify(changed)),
    ],
  ])('with %s is an app, or is refused with its name and no run', async (_, texts) => {
    const [file, runtime] = [join(scratch(), 'app.yaml'), await openRuntime()]
    await fuzz(texts, async (text) => {
      writeFileSync(file, text)
      const { result, error } = await outcomeOf(async () =>
        runtime.run(await loadApplication(file), 'Go', { id: 'job', detach: true }),
      )
      if (result) await runtime.delete('job')
      else if (!/_model$/.test(error.code)) expect(error.message).toContain(file)
      expect(await runtime.list()).toEqual([])
    })
  })
})

describe('a task file', () => {
  const tasks = [
    { id: 'a', input: 'Say "yes", twice', expected: 'yes, yes' },
    { id: 'b', input: 'Two\nlines; {one} task', expected: '2' },
    { id: 'c', input: 'Grüße', expected: 'hi' },
  ]
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`
  const csv = ['id,input,expected', ...tasks.map((task) => Object.values(task).map(quoted))].join('\n')
  const jsonl = tasks.map((task) => JSON.stringify(task)).join('\n')

  test.each([
    ['tasks.csv', slipsIn(csv)],
    ['tasks.jsonl', slipsIn(jsonl)],
    ['tasks.json', slipsIn(JSON.stringify({ tasks }, null, 1))],
    ['tasks.txt', changesTo(tasks).map(({ changed }) => JSON.stringify(changed))],
  ])('%s with slips in it gives whole tasks, or is refused with its name', async (name, texts) => {
    const file = join(scratch(), name)
    await fuzz(texts, async (text) => {
      writeFileSync(file, text)
      const { result, error } = await outcomeOf(() => readTasks(file))
      if (error) return void expect(error.message).toContain(file)
      for (const { input } of result) expect(input).toMatch(/\S/)
      expect(new Set(result.map(({ expected }) => expected === undefined)).size).toBe(1)
    })
  })
})

test('edits with a value of the wrong kind are raced, or refused by name', async () => {
  const runtime = await openRuntime()
  const app = addingApp({ model: scriptedModel(() => '7000', { record: false }) })
  const skill = JSON.stringify({ name: 'add', description: 'Adding', body: 'Carry.' })
  const edits = [GOOD, { component: 'skills', operation: 'add-skill', content: skill }]
  const slipped = slipsIn(skill).map((content) => ({ changed: [{ ...edits[1], content }] }))
  await fuzz(fc.oneof(changesTo(edits), slipped), async ({ changed }) => {
    // Too few tasks to race on, so the edits are read and screened, and nothing is spent.
    const { result, error } = await outcomeOf(() => runtime.improve(app, sums(2), { edits: changed }))
    expect(error?.code ?? result.rollouts).toBeOneOf(['invalid_option', 'too_few_tasks', 0])
  })
})

test('an exported harness that was changed is stored as it was certified, or not at all', async () => {
  const [{ runtime }, other, app] = [await overHttp(), await openRuntime(), addingApp()]
  const { revision } = await runtime.improve(app, sums(60), { edits: [IDLE, GOOD] })
  const bundle = await runtime.harness.export(app, revision)
  let imported = false
  await fuzz(changesTo(bundle), async ({ changed }) => {
    const { result } = await outcomeOf(() => other.harness.import(app, changed))
    imported ||= !!result
    const { available } = await other.harness.status(app)
    expect(available).toMatchObject(imported ? [{ id: revision, edits: [GOOD] }] : [])
  })
})

describe('an export', () => {
  async function exported(name) {
    const [runtime, folder, world] = [await openRuntime(), join(scratch(), 'run'), worldIn(scratch())]
    await complete(runtime, await appOf(name, world), 'job-1', world)
    await runtime.export('job-1', folder)
    const other = await openRuntime()
    return {
      folder,
      events: await eventsOf(runtime, 'job-1'),
      /** Gives the events of the imported run, once it has been looked at. A refusal must store nothing. */
      async imported() {
        const { result } = await outcomeOf(() => other.import(folder, { id: 'job-1' }))
        if (!result) return void expect(await other.list()).toEqual([])
        expect((await other.show('job-1')).usage.inputTokens).toBeTypeOf('number')
        return eventsOf(other, 'job-1').finally(() => other.delete('job-1'))
      },
    }
  }

  test('with slips in any file is the same run, or is refused', async () => {
    const { folder, events, imported } = await exported('drafts')
    const files = readdirSync(folder, { recursive: true }).filter((file) => file.includes('.'))
    const damaged = files.map((file) => {
      const [path, text] = [join(folder, file), readFileSync(join(folder, file), 'utf8')]
      return slipsIn(text).map((slipped) => ({ path, text, slipped }))
    })
    await fuzz(fc.oneof(...damaged), async ({ path, text, slipped }) => {
      writeFileSync(path, slipped)
      const result = await imported().finally(() => writeFileSync(path, text))
      if (result) expect(result).toEqual(events)
    })
  })

  test.each(['drafts', 'approvals', 'delegation'])(
    'of %s, edited hash and all, can be shown or is refused',
    async (name) => {
      const { folder, imported } = await exported(name)
      const [journal, manifest] = ['journal.jsonl', 'manifest.json'].map((file) => join(folder, file))
      const entries = JSON.parse(`[${readFileSync(journal, 'utf8').trim().split('\n')}]`)
      const listing = JSON.parse(readFileSync(manifest, 'utf8'))
      await fuzz(
        changesTo(entries),
        async ({ changed }) => {
          const text = [changed]
            .flat()
            .map((entry) => `${JSON.stringify(entry)}\n`)
            .join('')
          listing.files['journal.jsonl'] = `sha256:${createHash('sha256').update(text).digest('hex')}`
          writeFileSync(journal, text)
          writeFileSync(manifest, JSON.stringify(listing))
          await imported()
        },
        60,
      )
    },
  )
})
