import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { modelServer, PLAIN_APP, project, suggested } from './pawl.ts'

const guardrail = (content) => ({ component: 'guardrails', operation: 'add-guardrail', content })
const GOOD = guardrail('Work out the sum before you answer.')
const IDLE = guardrail('Be courteous.')
const QUIT = guardrail('Say at once that you cannot help.')
const RACE_EDITS = ['improve', 'app.yaml', '--tasks', 'tasks.jsonl', '--edits', 'edits.json']

const tasks = (count) =>
  Array.from({ length: count }, (_, n) => JSON.stringify({ input: `${n} + 1`, expected: `${n + 1}` })).join(
    '\n',
  )

/** Adds correctly 35% of the time, 90% with the good edit, and never once told to give up. Its noise is seeded. */
async function noisyModel() {
  return modelServer(({ system, prompt, body, attempt }) => {
    if (body.model === 'proposer') return JSON.stringify({ edits: [IDLE, QUIT, GOOD] })
    if (system.includes(QUIT.content)) return 'I cannot help.'
    const input = prompt.at(-1).content[0].text
    const noise = createHash('sha256').update(`${system}${input}${attempt}`).digest()[0] / 256
    return noise < (system.includes(GOOD.content) ? 0.9 : 0.35)
      ? `${Number.parseInt(input, 10) + 1}`
      : 'No idea'
  })
}

async function setUp(files = {}) {
  const server = await noisyModel()
  const env = { PAWL_MODEL: 'adder', PAWL_BASE_URL: server.url }
  const folder = project({ 'app.yaml': PLAIN_APP, 'tasks.jsonl': tasks(300), ...files }, env)
  const nextRequest = async (...flags) => {
    await folder.pawl('run', 'app.yaml', '7 + 1', ...flags)
    return JSON.stringify(server.requests.at(-1).body)
  }
  return { ...folder, server, nextRequest }
}

describe('improve', () => {
  test('certifies a good edit; apply puts it in the next request, and rollback restores that byte for byte', async () => {
    const { pawl, nextRequest, server } = await setUp()
    const before = await nextRequest()
    const command = ['improve', 'app.yaml', '--tasks', 'tasks.jsonl', '--proposer-model', 'proposer']
    const { exit, stdout, stderr } = await pawl(...command)
    expect(exit).toBe(0)
    expect(stderr).toMatch(/Estimate: about \d+ rollouts .* tokens/)
    expect(stdout).toMatch(/gain \+0\.\d\d \(\+0\.\d\d to \+\d\.\d\d\).*Accepted\..*\n\+ .*Work out the sum/s)

    const spent = server.requests.length
    const { json } = await pawl(...command, '--json')
    expect(json).toMatchObject({
      verdict: 'accept',
      rollouts: expect.any(Number),
      report: { providerClass: 'real' },
    })
    expect(server.requests.length).toBe(spent)
    expect(await nextRequest()).toBe(before)

    expect(suggested(stdout)).toEqual(['harness', 'apply', 'app.yaml', json.revision])
    expect((await pawl(...suggested(stdout))).exit).toBe(0)
    expect(await nextRequest()).toContain(GOOD.content)
    expect((await pawl('harness', 'status', 'app.yaml')).stdout).toMatch(/In force.*on adder.*Work out/s)
    expect((await pawl('harness', 'diff', 'app.yaml', json.revision)).stdout).toContain(GOOD.content)

    expect((await pawl('harness', 'rollback', 'app.yaml')).exit).toBe(0)
    expect(await nextRequest()).toBe(before)
    expect((await pawl('harness', 'rollback', 'app.yaml')).exit).toBe(1)
  })

  test('accepts neither an edit that does nothing nor one that gives up', async () => {
    const { pawl } = await setUp({ 'edits.json': `\ufeff${JSON.stringify([IDLE, QUIT])}` })
    const { exit, json } = await pawl(...RACE_EDITS, '--json')
    expect([exit, json.verdict, json.revision]).toEqual([0, 'reject', undefined])
    for (const { revisionId } of json.report.standings) {
      const applied = await pawl('harness', 'apply', 'app.yaml', revisionId, '--json')
      expect(applied).toMatchObject({ exit: 1, json: { error: { code: 'evaluation_rejected' } } })
    }
  })

  test('a revision moves to another store by export and import, unless it was altered', async () => {
    const { pawl, write, cwd, nextRequest } = await setUp({ 'edits.json': JSON.stringify([GOOD]) })
    const { json } = await pawl(...RACE_EDITS, '--json')
    await pawl('harness', 'export', 'app.yaml', json.revision, '--out', 'harness.json')
    expect((await pawl('harness', 'export', 'app.yaml', json.revision, '--out', 'app.yaml')).exit).toBe(1)

    write('altered.json', readFileSync(join(cwd, 'harness.json'), 'utf8').replace('"score": 0', '"score": 1'))
    expect((await pawl('harness', 'import', 'app.yaml', 'altered.json', '--store', 'b.db')).exit).toBe(1)
    const { stdout } = await pawl('harness', 'import', 'app.yaml', 'harness.json', '--store', 'b.db')
    await pawl(...suggested(stdout))
    expect(await nextRequest('--store', 'b.db')).toContain(GOOD.content)
  })

  test('says that tasks are too few, or that edits are malformed, before it spends anything', async () => {
    const { pawl, server } = await setUp({ 'tasks.jsonl': tasks(5), 'edits.json': '[{ "content": "x" }]' })
    const few = await pawl('improve', 'app.yaml', '--tasks', 'tasks.jsonl')
    expect(few).toMatchObject({ exit: 0, stdout: expect.stringMatching(/^Inconclusive\. .*too few/) })
    expect((await pawl(...RACE_EDITS)).exit).toBe(2)
    expect(server.requests).toEqual([])
  })

  test.each([
    [JSON.stringify([GOOD, { ...IDLE, operation: 'add_guardrail' }]), /edit 2: there is no operation/],
    [JSON.stringify([{ ...GOOD, component: 'memory' }]), /edit 1: .* is "guardrails"/],
    [JSON.stringify([guardrail(['Be brief.'])]), /edit 1: the content .* one rule/],
    [`[\n${JSON.stringify(GOOD)},\n]`, /line 3: it is not valid JSON/],
  ])('a slip in an edits file is named, and nothing is raced: %#', async (edits, message) => {
    const { pawl, server } = await setUp({ 'edits.json': edits })
    const { exit, stderr } = await pawl(...RACE_EDITS)
    expect([exit, stderr, server.requests]).toEqual([2, expect.stringMatching(message), []])
    expect(stderr).toContain('edits.json: ')
  })

  test('an edit may stand alone, with its JSON content written out', async () => {
    const content = { role: 'main', instructions: GOOD.content }
    const { pawl } = await setUp({
      'edits.json': JSON.stringify({ operation: 'set-role-instructions', content }),
    })
    const { json } = await pawl(...RACE_EDITS, '--json')
    expect(json.verdict).toBe('accept')
  })
})

describe('eval', () => {
  const csv = 'Sum;Total\r\n1 + 1;2\r\n2 + 1;2\r\n3 + 1;2\r\n0 + 2;2\r\n'
  const command = [
    'eval',
    'app.yaml',
    '--tasks',
    'sums.csv',
    '--input-column',
    'Sum',
    '--expected-column',
    'Total',
  ]
  const folderFor = ({ url }) =>
    project({ 'app.yaml': PLAIN_APP, 'sums.csv': csv }, { PAWL_MODEL: 'm', PAWL_BASE_URL: url })

  test('gives a pass rate and its failures, and exits 1 only below --min-pass-rate', async () => {
    const server = await modelServer(({ prompt }) => (JSON.stringify(prompt).includes('3 + 1') ? '4' : '2'))
    const { pawl } = folderFor(server)
    expect(await pawl(...command, '--json')).toMatchObject({
      exit: 0,
      json: {
        tasks: 4,
        passed: 3,
        passRate: 0.75,
        interval: [expect.any(Number), expect.any(Number)],
        errors: 0,
        usage: { modelCalls: 4 },
      },
    })
    const met = await pawl(...command, '--min-pass-rate', '0.75')
    expect(met).toMatchObject({
      exit: 0,
      stdout: expect.stringMatching(/3 \+ 1.*Passed 3 of 4 tasks \(75.0%/s),
    })
    expect((await pawl(...command, '--min-pass-rate', '0.8')).exit).toBe(1)
    expect((await pawl(...command, '--min-pass-rate', '80')).exit).toBe(2)
    // Each of the three that ran was measured afresh, and the one that was refused asked nothing.
    expect(server.requests).toHaveLength(12)
  })

  test('a column that may hold the answers is never passed over unasked', async () => {
    const { pawl, write } = folderFor(await modelServer(['2']))
    write('app.yaml', `${PLAIN_APP}checks: [{ id: digit, match: '[0-9]' }]`)
    const unnamed = command.slice(0, -2)
    expect(await pawl(...unnamed)).toMatchObject({ exit: 2, stderr: expect.stringContaining('"Total"') })
    expect((await pawl(...unnamed, '--no-expected-column', '--json')).json).toMatchObject({ passed: 4 })
  })

  test('a task with no score counts against --min-pass-rate', async () => {
    const server = await modelServer(({ prompt }) =>
      JSON.stringify(prompt).includes('1 + 1') ? '2' : { status: 401 },
    )
    const ended = await folderFor(server).pawl(...command, '--min-pass-rate', '0.5', '--json')
    expect(ended).toMatchObject({ exit: 1, json: { passRate: 1, errors: 3 } })
  })

  test('Ctrl-C stops it, and the same command pays only for the rest', async () => {
    const server = await modelServer(({ prompt }) =>
      JSON.stringify(prompt).includes('3 + 1') ? [{ text: '', cut: 'hang' }, '2'] : '2',
    )
    const { start, pawl } = folderFor(server)
    const running = start(...command, '--concurrency', '1')
    await expect.poll(() => server.requests.length, { timeout: 120_000 }).toBe(3)
    running.child.kill('SIGINT')
    expect((await running.ended).exit).toBe(3)
    expect((await pawl(...command, '--json')).json).toMatchObject({ passed: 4, reused: 2 })
    expect(server.requests).toHaveLength(5)
  })
})
