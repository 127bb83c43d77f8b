import {
  appendFileSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { blockOf, withBlock, withoutBlock } from '../src/profile/block.ts'
import { parseRows } from '../src/profile/rows.ts'
import { createHome } from './tools.ts'
import { FIX, IDLE, world } from './world.ts'

const PREFIX = 'set-persona-prefix'
const MINE =
  '# Mine\n- id: system-prompt\n  config:\n    persona: My text.\n    includeRuntimeContext: !!js process.env.X\n'

describe('revisions', () => {
  it("stack on the user's own text, and roll back in turn, byte for byte", async () => {
    const { install, rollback, row, patch, applier } = createHome(MINE)
    const first = await install(PREFIX, FIX)
    const afterFirst = patch()
    const second = await install(PREFIX, IDLE)
    expect(row('system-prompt').config).toEqual({
      persona: `${FIX}\n\n${IDLE}\n\nMy text.`,
      includeRuntimeContext: { __jsExpr: 'process.env.X' },
    })
    expect(await rollback(first)).toMatchObject({ exit: 1, code: 'patch-modified' })
    await rollback(second)
    expect(patch()).toBe(afterFirst)
    expect((await applier('status')).profiles.main).toMatchObject({
      status: 'active',
      revisionId: first.revId,
    })
    await rollback(first)
    expect(patch()).toBe(MINE)
    expect(await rollback(first)).toMatchObject({ exit: 0, alreadyBase: true })
    const { active, journalTail, queued } = await applier('status')
    expect([active.status, journalTail.length, queued.length]).toEqual(['rolled-back', 4, 2])
  })

  it('pick up what the user wrote since, and never discard a change inside the block', async () => {
    const { install, plan, row, patch, patchPath } = createHome(MINE)
    await install(PREFIX, FIX)
    writeFileSync(patchPath, patch().replace('persona: My text.', 'persona: New text.'))
    await install('add-guardrail', 'Check twice.')
    expect(row('system-prompt').config.persona).toBe(`${FIX}\n\nNew text.\n\nCheck twice.`)
    writeFileSync(patchPath, patch().replace('Check twice', 'Check thrice'))
    expect(await plan(PREFIX, IDLE)).toMatchObject({ code: 'patch-modified' })
  })

  it.each([
    [PREFIX, FIX, 'system-prompt', { config: { personaPrefix: `${FIX}\n\nStock.` } }],
    ['set-persona-suffix', FIX, 'system-prompt', { config: { personaPrefix: 'Stock.', personaSuffix: FIX } }],
    [
      'set-tool-order',
      '["bash","<unlisted-tools>"]',
      'system-prompt',
      { config: { personaPrefix: 'Stock.', toolOrder: ['bash', '<unlisted-tools>'] } },
    ],
    ['disable-row', 'tool-todo', 'tool-todo', { disabled: true }],
    [
      'set-harness2-config',
      '{"key":"cooldownMs","value":5}',
      'harness2-task-recursion',
      { config: { cooldownMs: 5 } },
    ],
  ])('render %s for a dsh with a persona prefix', async (operation, content, id, fields) => {
    const { install, row } = createHome('[]\n', 'personaPrefix')
    await install(operation, content)
    expect(row(id)).toEqual({ id, ...fields })
  })

  it('write through a linked patch file, and take away one that they made', async () => {
    const { install, rollback, patchPath, home } = createHome()
    renameSync(patchPath, join(home, 'dotfile.yml'))
    symlinkSync(join(home, 'dotfile.yml'), patchPath)
    await install(PREFIX, FIX)
    expect(lstatSync(patchPath).isSymbolicLink()).toBe(true)
    expect(readFileSync(join(home, 'dotfile.yml'), 'utf8')).toContain(FIX)

    rmSync(patchPath)
    await rollback(await install(PREFIX, IDLE))
    expect(existsSync(patchPath)).toBe(false)
  })

  it('keep a copy of what a forced rollback overwrites', async () => {
    const { install, rollback, patch, patchPath } = createHome(MINE)
    const revision = await install(PREFIX, FIX)
    appendFileSync(patchPath, '# Later\n')
    await rollback(revision, '--force')
    expect(patch()).toBe(MINE)
    const backup = join(revision.dir, 'backup')
    expect(
      readdirSync(backup).some((name) => readFileSync(join(backup, name), 'utf8').includes('# Later')),
    ).toBe(true)
  })
})

describe('plan', () => {
  it("takes the last applied edit of the plugin's ledger, if its body is there", async () => {
    const { run, ledgerPath, folder } = await world()
    await run()
    const { applier } = createHome()
    const plan = (...args) => applier('plan', '--profile', 'main', '--ledger', ledgerPath, ...args)
    expect(await plan()).toMatchObject({ exit: 0, renderer: 'persona-prefix', edits: [{ content: FIX }] })
    expect(await plan('--cycle', 'other')).toMatchObject({ code: 'applied-record-missing' })

    const bodies = readdirSync(join(folder, 'edits')).map((name) => join(folder, 'edits', name))
    for (const path of bodies)
      writeFileSync(path, readFileSync(path, 'utf8').replace(PREFIX, 'set-persona-suffix'))
    expect(await plan()).toMatchObject({ code: 'body-metadata-mismatch' })
    const { revId } = await plan('--allow-body-metadata-mismatch')
    expect(await applier('apply', '--rev', revId)).toMatchObject({ code: 'body-metadata-mismatch' })
    for (const path of bodies) rmSync(path)
    expect(await plan()).toMatchObject({ code: 'edit-body-missing' })
  })

  it.each([
    [PREFIX, `${FIX} {{x}}`, 'unrenderable'],
    [PREFIX, `${FIX} {{`, 'unrenderable'],
    ['set-harness2-config', '{"key":"observeOnly","value":false}', 'unrenderable'],
    ['disable-row', 'sandbox', 'row-missing'],
    ['remove-memory', 'Anything', 'unrenderable'],
  ])('refuses %s %s', async (operation, content, code) => {
    expect(await createHome().plan(operation, content)).toMatchObject({ exit: 1, ok: false, code })
  })

  it.each([
    [['--profile', 'desktop'], 'desktop-profile-refused'],
    [['--profile', '..'], 'invalid-profile'],
    [['--profile', 'other'], 'profile-missing'],
    [['--profile', 'main'], 'ledger-missing'],
    [['--profile', 'main', '--candidate', 'cand-1'], 'candidate-missing'],
    [[], 'usage'],
  ])('refuses %j', async (args, code) => {
    expect(await createHome().applier('plan', ...args)).toMatchObject({ exit: 1, code })
  })
})

describe('apply', () => {
  it('refuses in order, and changes nothing until all is well', async () => {
    const { plan, preflight, apply, force, applier, patch, patchPath, folder } = createHome()
    const revision = await plan('set-persona-suffix', FIX)
    const rev = ['--rev', revision.revId]
    const code = async (result) => (await result).code
    expect(await code(applier('apply', ...rev, '--token', 'x'))).toBe('token-mismatch')
    expect(await code(applier('preflight', ...rev))).toBe('smoke-required')
    expect(await code(applier('preflight', ...rev, '--smoke-cmd', 'exit 1'))).toBe('smoke-failed')
    expect(await code(apply(revision))).toBe('preflight-required')
    await preflight(revision)
    expect(await code(applier('apply', ...rev, '--token', revision.planToken))).toBe('confirmation-required')
    expect(await code(apply(revision))).toBe('evaluation-required')
    expect(await code(apply(revision, '--allow-unevaluated'))).toBe('evaluation-force-env-required')
    expect(await code(applier('verify', ...rev))).toBe('patch-not-applied')
    expect(patch()).toBe('[]\n')

    writeFileSync(patchPath, MINE)
    expect(await code(force(revision))).toBe('base-patch-changed')
    writeFileSync(patchPath, '[]\n')
    const rendered = readFileSync(join(revision.dir, 'patch.yml'))
    appendFileSync(join(revision.dir, 'patch.yml'), '- id: sandbox\n')
    expect(await code(force(revision))).toBe('revision-tampered')
    writeFileSync(join(revision.dir, 'patch.yml'), rendered)

    writeFileSync(join(folder, '.harness2-apply.lock'), '')
    utimesSync(join(folder, '.harness2-apply.lock'), 0, 0)
    expect(await force(revision)).toMatchObject({ exit: 0, verdict: 'forced-unevaluated' })
    expect(await applier('verify', ...rev)).toMatchObject({ exit: 0 })
  })

  it('lets one of two plans on the same base win', async () => {
    const { plan, preflight, force } = createHome()
    const revisions = [await plan(PREFIX, FIX), await plan(PREFIX, IDLE)]
    await Promise.all(revisions.map(preflight))
    const results = await Promise.all(revisions.map(force))
    expect(results.map((result) => result.code).sort()).toEqual(['base-patch-changed', undefined])
  })

  it("fails preflight when the home's patch overrides the row", async () => {
    const { plan, preflight, home } = createHome()
    writeFileSync(join(home, 'cordis.patch.yml'), MINE)
    expect(await preflight(await plan(PREFIX, FIX))).toMatchObject({ code: 'preflight-failed' })
  })
})

describe('the managed block', () => {
  const files = [
    '',
    '[]',
    '\ufeff[]\r\n',
    '# Note\n[] # None\n',
    '---\n[]\n',
    MINE.trimEnd(),
    '  - id: a\r\n',
    '# None\r[]\r',
    MINE.replaceAll('\n', '\r'),
    `\ufeff${MINE}`,
  ]

  it("holds any text, in any of these files, and leaves the user's rows", () => {
    const pieces = fc.constantFrom(
      '\n',
      '\r',
      '# <<< harness2:managed',
      '"',
      '- id: x',
      '$&',
      '\u2028',
      '\u0085',
      '[]',
    )
    const text = fc.array(fc.oneof(pieces, fc.string({ unit: 'grapheme' }))).map((parts) => parts.join(''))
    const property = fc.property(fc.constantFrom(...files), text, (file, persona) => {
      const rows = [{ id: 'system-prompt', config: { persona } }]
      const patched = withBlock(withBlock(file, 'rev-1 a', rows), 'rev-2 b', rows)
      expect(parseRows(patched)).toEqual([...parseRows(file), ...rows])
      expect(blockOf(patched).revId).toBe('rev-2')
      expect(parseRows(withoutBlock(patched))).toEqual(parseRows(file))
    })
    fc.assert(property, { seed: 5, numRuns: 400 })
  })

  it('is not added to a list in brackets', () => {
    expect(() => withBlock('[{ id: a }]\n', 'rev-1 a', [{ id: 'b' }])).toThrow("can't be added")
  })
})
