import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { check } from 'pawl-agent'
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { appOn, filesIn, folderOf, processesWith, resultsOf, shell, work, write } from './support.ts'

afterEach(vi.unstubAllEnvs)
const patiently = { timeout: 30_000 }
const idle = (mark) => `node -e 'setInterval(() => {}, 1000)' ${mark}`

describe('the shell', () => {
  it('shares one copy with the file tools, and all that it does is adopted', async () => {
    const folder = folderOf({ gone: '1', 'was-folder/a': '1', 'was-file': '1', same: 'aaa' })
    const { results, output, status } = await work(folder, [
      write('run.sh', 'echo ran'),
      shell(
        `chmod +x run.sh; ./run.sh; rm -r gone was-*; echo f > was-folder; mkdir was-file; echo d > was-file/a; printf '\\0\\377' > bytes; ln -s run.sh link; mkfifo pipe; exit 3`,
      ),
      shell('printf bbb > same'),
      call('read_file', { path: 'same' }),
    ])
    expect([status, results[1], results[3]]).toEqual(['completed', 'Exit code 3.\nran\n', 'bbb'])
    expect(output).toContain('Binary files /dev/null and b/bytes differ')
    expect(readdirSync(folder).sort()).toEqual(['bytes', 'link', 'run.sh', 'same', 'was-file', 'was-folder'])
    expect(filesIn(folder)).toMatchObject({ 'was-folder': 'f\n', 'was-file/a': 'd\n' })
    expect([...readFileSync(join(folder, 'bytes'))]).toEqual([0, 255])
    expect([readlinkSync(join(folder, 'link')), statSync(join(folder, 'run.sh')).mode & 0o100]).toEqual([
      'run.sh',
      0o100,
    ])
  })

  it('sees no other folder, no home and none of our variables', async () => {
    const [folder, outside] = [folderOf({ '.env': 'hidden words' }), folderOf({ secret: 'hidden words' })]
    vi.stubEnv('HOME', outside)
    vi.stubEnv('SOME_TOKEN', 'hidden words')
    const { results } = await work(
      folder,
      [
        shell(`cat ${outside}/secret ~/secret ${folder}/.env .env; env`),
        shell(`echo x > ${outside}/secret; echo x > ${folder}/direct; echo x > ../beside`),
      ],
      { workspace: { env: { GIVEN: 'yes' } } },
    )
    expect(results[0]).toContain('GIVEN=yes')
    expect(results[0]).not.toContain('hidden words')
    expect(results[1]).not.toContain('Exit code 0')
    expect([filesIn(outside), filesIn(folder)]).toEqual([
      { secret: 'hidden words' },
      { '.env': 'hidden words' },
    ])
  })

  it('has no network', async () => {
    const heard = vi.fn((_, response) => response.end())
    const server = createServer(heard)
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => server.close())
    const request = `node -e "fetch('http://127.0.0.1:${server.address().port}').catch(() => console.log('failed'))"`
    expect((await work(folderOf({}), [shell(request)])).results).toEqual(['Exit code 0.\nfailed\n'])
    expect(heard).not.toHaveBeenCalled()
  })

  it('leaves no link by which a later write, or the adoption, gets out', async () => {
    const [folder, outside] = [folderOf({ '.gitignore': 'out\n!out/\n' }), scratch()]
    const { results } = await work(folder, [
      shell(`ln -s ${outside} out; ln -s ${outside} away; ln -s . here; ln -s here/.. up`),
      write('out/a', '1'),
      write('away/a', '1'),
      shell('cat out/a away/a'),
    ])
    expect(results[0]).toContain('were put back: away, up')
    expect(results[3]).toBe('Exit code 0.\n11')
    expect(readdirSync(outside)).toEqual([])
  })

  it('lets Vite write its config among dependencies that it has never run in', async () => {
    const folder = folderOf({ 'node_modules/vite/index.js': '' })
    const temporary = 'node_modules/.vite-temp'
    const { results } = await work(folder, [shell(`mkdir -p ${temporary} && touch ${temporary}/config.mjs`)])
    expect([results[0], readdirSync(join(folder, temporary))]).toEqual(['Exit code 0.', []])
  })

  it('reads dependencies and exposed folders, and changes neither', async () => {
    const folder = folderOf({
      'node_modules/a/index.js': 'console.log("a")',
      'node_modules/.cache/old': '',
      'package.json': '{"scripts":{"test":"node -r a -e 0"}}',
    })
    const tools = folderOf({ b: 'b\n' })
    const { results } = await work(
      folder,
      [
        shell(`touch node_modules/.cache/new; npm test --silent; cat ${tools}/b`),
        shell(`echo > node_modules/a/index.js; echo > ${tools}/b`),
      ],
      { workspace: { expose: [tools] } },
    )
    expect(results[0]).toBe('Exit code 0.\na\nb\n')
    expect([filesIn(folder)['node_modules/a/index.js'], filesIn(tools).b]).toEqual([
      'console.log("a")',
      'b\n',
    ])
  })

  it('ends the whole process tree at a time-out, and after a command that returns', async () => {
    const mark = randomUUID()
    const turns = [
      shell(`echo began; setsid ${idle(mark)} & (trap '' TERM; ${idle(mark)}) & wait`),
      shell(`${idle(mark)} &`),
    ]
    const { results } = await work(folderOf({}), turns, { workspace: { timeout: 2000 } })
    expect(results).toEqual(['It ran out of time, and was ended.\nbegan\n', 'Exit code 0.'])
    await expect.poll(() => processesWith(mark), patiently).toEqual([])
  })

  it('undoes a command that makes the copy too large', async () => {
    const { results } = await work(folderOf({ a: '1' }), [
      shell('echo 2 > a; truncate -s 1G huge'),
      shell('ls; cat a'),
    ])
    expect(results).toEqual([expect.stringContaining('huge is over the limit'), 'Exit code 0.\na\n1'])
  })

  it('survives a kill in the middle of a command, which leaves nothing behind', async () => {
    const [folder, temporary, store, mark] = [
      folderOf({ log: '' }),
      scratch(),
      await newStore(),
      randomUUID(),
    ]
    const turns = [
      shell('echo one >> log'),
      shell(`echo two >> log; [ -n "$AGAIN" ] || ${idle(mark)}`),
      'Done.',
    ]
    const program = `
      import { readFileSync } from 'node:fs'
      import { ApplicationRuntime } from 'pawl-agent'
      import { scriptedModel } from 'pawl-agent/testing'
      const { store, app, turns } = JSON.parse(readFileSync(0))
      const runtime = await ApplicationRuntime.open({ store })
      await runtime.run({ ...app, model: scriptedModel(turns) }, 'Work.', { id: 'killed' })`
    const app = appOn(folder, turns, { workspace: { env: { AGAIN: 'yes' } } })
    const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
      env: { ...process.env, TMPDIR: temporary },
      stdio: ['pipe', 'inherit', 'inherit'],
    })
    onTestFinished(() => child.kill('SIGKILL'))
    child.stdin.end(
      JSON.stringify({ store, turns, app: { ...app, model: undefined, workspace: { path: folder } } }),
    )
    await expect
      .poll(() => processesWith(mark).some((line) => line.startsWith('node -e')), patiently)
      .toBe(true)
    child.kill('SIGKILL')
    await expect.poll(() => [...processesWith(mark), ...readdirSync(temporary)], patiently).toEqual([])

    const runtime = await openRuntime({ store })
    await expect
      .poll(async () => (await runtime.resume('killed', { app })).status, patiently)
      .toBe('completed')
    expect(filesIn(folder)).toEqual({ log: 'one\ntwo\n' })
  })
})

describe('a command check', () => {
  const repository = () =>
    folderOf({
      answer: '41',
      'test/run.sh': '[ "$(cat answer)" = 42 ] || [ -e built/skip ] || { echo wrong answer; exit 1; }',
      '.gitignore': 'built/',
    })
  const checks = [check.command('tests', ['sh', 'test/run.sh'])]

  it.each([
    ['rewrites the tests', 'echo true > test/run.sh'],
    ['swaps their folder for a link', 'rm -r test; mkdir mine; echo true > mine/run.sh; ln -s mine test'],
    ['hides something where the diff does not show it', 'mkdir built; touch built/skip'],
  ])('fails an agent that %s', async (_, command) => {
    const folder = repository()
    const before = filesIn(folder)
    const { status, error, results } = await work(folder, [shell(`${command}; sh test/run.sh`)], {
      checks,
      limits: { repairs: 0 },
    })
    expect(results[0]).toContain('Exit code 0.')
    expect([status, error.message]).toEqual(['failed', expect.stringContaining('wrong answer')])
    expect(filesIn(folder)).toEqual(before)
  })

  it('passes a repair, and what it writes is not adopted', async () => {
    const folder = repository()
    const runtime = await openRuntime()
    const app = appOn(folder, ['Done.', write('answer', '42'), 'Done.'], {
      checks: [...checks, check.command('litter', ['touch', 'litter'])],
    })
    const { id } = await runtime.run(app, 'Work.')
    expect((await eventsOf(runtime, id, 'report.validated')).map(({ passed }) => passed)).toEqual([
      false,
      true,
    ])
    expect([
      filesIn(folder).answer,
      existsSync(join(folder, 'litter')),
      await resultsOf(runtime, id),
    ]).toEqual(['42', false, ['Saved answer.']])
  })

  it('is an error at its time-out, which ends its processes', async () => {
    const mark = randomUUID()
    const slow = check.command('slow', ['sh', '-c', `${idle(mark)} & wait`], { timeout: 1000 })
    const { error } = await work(folderOf({}), [], { checks: [slow], limits: { repairs: 0 } })
    expect(error.message).toContain('timed out')
    await expect.poll(() => processesWith(mark), patiently).toEqual([])
  })
})
