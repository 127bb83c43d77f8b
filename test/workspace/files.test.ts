import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  existsSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, it, vi } from 'vitest'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { appOn, FILE_TOOLS, filesIn, folderOf, resultsOf, shell, work, write } from './support.ts'

const tools = FILE_TOOLS
const read = (path) => call('read_file', { path })
const edit = (path, old_text, new_text) => call('edit_file', { path, old_text, new_text })

describe('the file tools', () => {
  it('read, search, edit and write, and the result is the diff', async () => {
    const folder = folderOf({ 'src/a.txt': 'one\nTwo\n', 'b.txt': 'two\r\nthree\r\n' })
    const { status, output, results } = await work(
      folder,
      [
        call('search_files', { text: 'two' }),
        edit('src/a.txt', 'Two', '$& 2'),
        edit('b.txt', 'two\nthree', '2\n3'),
        write('new/c.txt', 'é'),
        read('/workspace/src/a.txt'),
        call('search_files'),
      ],
      { tools },
    )
    expect(status).toBe('completed')
    expect(results[0]).toBe('b.txt:1: two\nsrc/a.txt:2: Two')
    expect(results.slice(4)).toEqual(['one\n$& 2\n', 'b.txt\nnew/c.txt\nsrc/a.txt'])
    expect(output).toContain('--- a/src/a.txt\n+++ b/src/a.txt\n@@ -1,2 +1,2 @@\n one\n-Two\n+$& 2\n')
    expect(filesIn(folder)).toEqual({ 'src/a.txt': 'one\n$& 2\n', 'b.txt': '2\r\n3\r\n', 'new/c.txt': 'é' })
  })

  it('take the calls of one reply in order', async () => {
    const calls = [write('a', '1'), edit('a', '1', '2'), read('a')].flatMap((turn) => turn.calls)
    expect((await work(folderOf({}), [{ calls }], { tools })).results.at(-1)).toBe('2')
  })

  it('say why they refuse', async () => {
    const folder = folderOf({ 'a/b.txt': 'x x', 'test/t.js': '', '.gitignore': 'dist/\n' })
    const turns = [
      read('c'),
      edit('a/b.txt', 'x', 'y'),
      edit('a/b.txt', 'z', 'y'),
      write('a', ''),
      write('a/b.txt/c', ''),
      write('TEST/t.js', ''),
      write('dist/a', ''),
      write('.git/hooks/pre-commit', ''),
    ]
    const { results, output } = await work(folder, turns, { tools })
    const reasons = [
      'no file',
      'more than once',
      'does not occur',
      'is a folder',
      'is a file',
      'protected',
      'ignored',
      'ignored',
    ]
    expect(results).toEqual(reasons.map((reason) => expect.stringMatching(`^Error: .*${reason}`)))
    expect(output).toBe('')
  })

  it('never leave the workspace, by a path or by a link', async () => {
    const top = folderOf({ 'outside/secret.txt': 'hidden words', 'work/src/a.txt': 'inside' })
    const folder = join(top, 'work')
    symlinkSync('../outside', join(folder, 'relative'))
    symlinkSync(join(top, 'outside/secret.txt'), join(folder, 'absolute'))
    symlinkSync('..', join(folder, 'src/up'))
    symlinkSync('loop', join(folder, 'loop'))
    const paths = [
      '../outside/secret.txt',
      join(top, 'outside/secret.txt'),
      'relative/secret.txt',
      'absolute',
      'src/up/../outside/secret.txt',
      '/workspace/../outside/secret.txt',
      '..\\outside\\secret.txt',
    ]
    const attempts = paths.flatMap((path) => [
      read(path),
      write(path, 'x'),
      edit(path, 'hidden', 'x'),
      call('search_files', { path }),
    ])
    const { results } = await work(
      folder,
      [...attempts, read('loop'), call('search_files', { text: 'hidden' }), read('src/up/src/a.txt')],
      { tools },
    )
    expect(results.slice(0, -3)).toEqual(
      attempts.map(() => expect.stringContaining('is outside the workspace')),
    )
    expect(results.slice(-3)).toEqual([expect.stringContaining('loop of links'), 'Nothing found.', 'inside'])
    expect(filesIn(join(top, 'outside'))).toEqual({ 'secret.txt': 'hidden words' })
  })

  it('leave the answer as the result when none of them can change a file', async () => {
    expect((await work(folderOf({ a: '1' }), [read('a')], { tools: ['read_file'] })).output).toBe('Done.')
  })
})

describe('the private copy', () => {
  it('leaves out what is ignored, secrets, and the store', async () => {
    const folder = folderOf({
      '.gitignore': '\ufeff*.log\r\n\r\n!keep.log\r\n',
      'sub/.gitignore': '/made\ncache/\n',
      ...Object.fromEntries(
        [
          'a.log',
          'keep.log',
          'made',
          'sub/made',
          'sub/x/made',
          'sub/x/cache/a',
          '.env',
          '.git/config',
          'node_modules/a/b',
          'big',
        ].map((path) => [path, '']),
      ),
      'config.json': '{"key": "a-real-credential"}',
    })
    const runtime = await openRuntime({ store: join(folder, 'runs.db') })
    const services = { credentials: { KEY: 'a-real-credential' } }
    const app = appOn(folder, [call('search_files'), 'Done.'], {
      tools,
      services,
      workspace: { ignore: ['big'] },
    })
    const { id } = await runtime.run(app, 'Work.')
    expect(await resultsOf(runtime, id)).toEqual(['.gitignore\nkeep.log\nmade\nsub/.gitignore\nsub/x/made'])
  })

  it.each([
    ['apps/web', 'keep.pem\nmain.js\nsrc/dist\ntop'],
    ['scratch', 'a.pem'],
  ])(
    'of %s leaves out what the repository around it ignores, unless that is all of it',
    async (path, listed) => {
      const files = 'a.pem keep.pem top dist/a src/dist src/gen/a local mine main.js'.split(' ')
      const repository = folderOf({
        '.git/info/exclude': 'mine',
        '.gitignore': '*.pem\n/top\n/apps/*/dist/\n**/web/src/gen\napps/api/main.js\nscratch/\n',
        'apps/.gitignore': 'web/local\n!/web/keep.pem\n',
        'scratch/a.pem': '',
        ...Object.fromEntries(files.map((file) => [`apps/web/${file}`, ''])),
      })
      expect((await work(join(repository, path), [call('search_files')], { tools })).results).toEqual([
        listed,
      ])
    },
  )

  it('is refused by name when it is too large, or is not there', async () => {
    const folder = folderOf({ huge: '' })
    truncateSync(join(folder, 'huge'), 2 ** 30)
    expect((await work(folder, [], { tools })).error).toMatchObject({
      code: 'workspace_too_large',
      message: expect.stringContaining('huge'),
    })
    expect((await work(join(folder, 'nowhere'), [], { tools })).error.code).toBe('workspace_missing')
  })

  it('returns with a rewind, to which its work is no barrier', async () => {
    const folder = folderOf({ a: 'first', b: 'as found' })
    const runtime = await openRuntime()
    let turns = [write('a', 'second'), write('a', 'third'), write('c', 'stray'), 'Done.']
    const app = appOn(folder, ({ step }) => turns[step], { tools, workspace: { approval: true } })
    const { id, status } = await runtime.run(app, 'Work.')
    expect([status, filesIn(folder).a]).toEqual(['waiting', 'first'])

    writeFileSync(join(folder, 'b'), 'changed since')
    turns = [turns[0], read('a'), read('b'), 'Done.']
    await runtime.rewind(id, { to: (await eventsOf(runtime, id, 'tool.finished'))[0].seq })
    const { pending } = await runtime.resume(id)
    expect((await resultsOf(runtime, id)).slice(-2)).toEqual(['second', 'as found'])
    await runtime.approve(id, pending[0].id)
    await runtime.resume(id)
    expect(filesIn(folder)).toEqual({ a: 'second', b: 'changed since' })
  })

  it('travels with an export', async () => {
    const folder = folderOf({ a: 'first', b: 'as found' })
    const [from, to] = [await openRuntime(), await openRuntime()]
    const app = appOn(folder, [write('a', 'second'), read('a'), read('b'), 'Done.'], {
      tools,
      workspace: { approval: true },
    })
    const { id } = await from.run(app, 'Work.', { limits: { steps: 1 } })
    const archive = join(scratch(), 'run')
    await from.export(id, archive)
    rmSync(join(folder, 'b'))
    await to.import(archive)
    await to.resume(id, { app, limits: { steps: 9 } })
    expect((await resultsOf(to, id)).slice(1)).toEqual(['second', 'as found'])
  })

  it('is shared by sub-agents, none of whose edits is lost', async () => {
    const folder = folderOf({ list: 'A B C D' })
    const letters = ['A', 'B', 'C', 'D']
    const lead = [
      call('delegate_task', { tasks: letters.map((objective) => ({ role: 'helper', objective })) }),
      {
        calls: letters.map((_, index) => ({
          name: 'review_task',
          input: { task: `t${index + 1}`, decision: 'accept' },
        })),
      },
      'Done.',
    ]
    const script = ({ system, step, prompt }) => {
      const letter = prompt[1].content[0].text[0]
      return (system === 'Lead.' ? lead : [edit('list', letter, letter.toLowerCase()), 'Done.'])[step]
    }
    const roles = {
      lead: { instructions: 'Lead.', delegates: ['helper'] },
      helper: { instructions: 'Help.', tools },
    }
    await (await openRuntime()).run(appOn(folder, script, { roles }), 'Work.')
    expect(filesIn(folder)).toEqual({ list: 'a b c d' })
  })
})

describe('adoption', () => {
  async function approved(folder, turns, meanwhile) {
    const { runtime, id, pending } = await work(folder, turns, { tools, workspace: { approval: true } })
    meanwhile()
    await runtime.approve(id, pending[0].id)
    return { runtime, ...(await runtime.resume(id)) }
  }

  it('applies nothing on a conflict, and all of it once that is gone', async () => {
    const folder = folderOf({ a: '1', b: '1' })
    const { runtime, id, status, error } = await approved(folder, [write('a', '2'), write('b', '2')], () =>
      writeFileSync(join(folder, 'b'), 'mine'),
    )
    expect([status, error.message]).toEqual(['stopped', expect.stringMatching(/conflicts .*: b\./)])
    expect(filesIn(folder)).toEqual({ a: '1', b: 'mine' })

    // As after a crash half way: one file is already there.
    writeFileSync(join(folder, 'b'), '2')
    expect((await runtime.resume(id)).status).toBe('completed')
    expect(filesIn(folder)).toEqual({ a: '2', b: '2' })
  })

  it('does not write through a link that has taken the place of a folder', async () => {
    const [folder, outside] = [folderOf({ 'src/a': '1' }), scratch()]
    const { status } = await approved(folder, [write('src/a', '2')], () => {
      renameSync(join(folder, 'src'), join(outside, 'src'))
      symlinkSync(join(outside, 'src'), join(folder, 'src'))
    })
    expect([status, filesIn(outside)]).toEqual(['stopped', { 'src/a': '1' }])
  })

  it("keeps a file's permissions", async () => {
    const folder = folderOf({ private: '1', program: '1' })
    chmodSync(join(folder, 'private'), 0o600)
    chmodSync(join(folder, 'program'), 0o750)
    await work(folder, [write('private', '2'), write('program', '2')], { tools })
    expect(['private', 'program'].map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([
      0o600, 0o750,
    ])
  })

  it("gives the diff to the app's own adopt, and then leaves the folder alone", async () => {
    const [folder, run] = [folderOf({ a: '1\n' }), vi.fn()]
    await work(folder, [write('a', '2\n')], { tools, adopt: { run } })
    expect(run.mock.calls[0][0].content).toContain('-1\n+2\n')
    expect(filesIn(folder)).toEqual({ a: '1\n' })
  })

  it('takes the next diff against what it has applied', async () => {
    const folder = folderOf({ a: '1\n' })
    const { runtime, id } = await work(folder, [write('a', '2\n'), 'Done.', write('a', '3\n')], {
      tools,
      adoptEachTurn: true,
    })
    expect((await runtime.send(id, 'Again.')).output).toContain('-2\n+3\n')
    expect(filesIn(folder)).toEqual({ a: '3\n' })
  })

  it('does what git does with the diff', async () => {
    const text = fc
      .array(fc.constantFrom('a', 'b', 'é', '\n', '\r\n', '--- a', '\ufeff'))
      .map((parts) => parts.join(''))
    const files = fc.dictionary(fc.constantFrom('a', 'b c', 'd/e', 'd/"f"', 'g\nh', 'ü'), text)
    const many = (word) => Array.from({ length: 1500 }, (_, index) => `${word} ${index}`).join('\n')
    await fc.assert(
      fc.asyncProperty(files, files, async (before, written) => {
        const [ours, theirs] = [folderOf(before), folderOf(before)]
        const { output } = await work(
          ours,
          Object.entries(written).map(([path, content]) => write(path, content)),
          { tools },
        )
        if (output) execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: theirs, input: output })
        expect(filesIn(ours)).toEqual({ ...before, ...written })
        expect(filesIn(theirs)).toEqual(filesIn(ours))
      }),
      { seed: 6, numRuns: 20, examples: [[{ a: many('old') }, { a: many('new') }]] },
    )
  })
})

describe('with no sandbox', () => {
  it.runIf(process.platform === 'linux')('the run stops before it spends anything', async () => {
    const folder = folderOf({})
    vi.stubEnv('PATH', scratch())
    const { status, error, usage } = await work(folder, [shell('touch made')]).finally(vi.unstubAllEnvs)
    expect([status, error.code, usage.modelCalls]).toEqual(['stopped', 'sandbox_unavailable', 0])
    expect(error.hint).toContain('workspace.sandbox')
  })

  it('an app can opt out by name, and each command is then an effect', async () => {
    const folder = folderOf({})
    const { runtime, id } = await work(folder, [shell('touch made')], { workspace: { sandbox: 'none' } })
    expect(existsSync(join(folder, 'made'))).toBe(true)
    expect((await eventsOf(runtime, id, 'effect.started'))[0]).toMatchObject({
      name: 'shell',
      effect: 'write',
    })
  })
})
