import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'rolldown'
import { afterAll, beforeAll } from 'vitest'
import { createBody } from '../../../src/improve/cycle/bodies.ts'
import { componentOf } from '../../../src/improve/edit.ts'
import config from '../rolldown.config.mjs'
import { parseRows } from '../src/profile/rows.ts'
import { putBody } from '../src/store/bodies.ts'
import { enqueue } from '../src/store/notes.ts'
import { exec } from './process.ts'
import { scratch } from './world.ts'

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url))
const dist = mkdtempSync(join(tmpdir(), 'harness2-dist-'))

beforeAll(async () => {
  await build({ ...config, cwd: here('..'), output: { ...config.output, dir: dist } })
  writeFileSync(join(dist, 'package.json'), '{"type":"module"}')
})
afterAll(() => rmSync(dist, { recursive: true }))

/** A dsh home with the profile `main`, and the built tools pointed at it. dsh itself is a stand-in. */
export function createHome(patch = '[]\n', personaKey = 'persona') {
  const home = scratch()
  const folder = join(home, 'profiles', 'main')
  const patchPath = join(folder, 'cordis.patch.yml')
  const editsDir = join(home, 'harness2', 'edits')
  mkdirSync(folder, { recursive: true })
  writeFileSync(patchPath, patch)
  writeFileSync(
    join(folder, 'bundle.yml'),
    `- id: system-prompt\n  config:\n    ${personaKey}: Stock.\n- id: tool-todo\n- id: sandbox\n- id: harness2-task-recursion\n`,
  )
  const env = { PATH: process.env.PATH, DSH_HOME: home, HARNESS2_DSH_CLI: here('fixtures/dsh.mjs') }
  const tool =
    (name: string) =>
    async (...args: string[]) => {
      const { code, json } = await exec(process.execPath, [join(dist, `${name}.js`), ...args], { env })
      return { exit: code, ...json }
    }
  const applier = tool('harness2-apply')
  const smoke = [
    '--smoke-cmd',
    'grep -q harness2:managed "$DSH_HOME/profiles/$HARNESS2_PROFILE/cordis.patch.yml"',
  ]

  async function plan(operation: string, content: string) {
    const origin = { taskId: 't', cycleId: 'c', createdAt: '' }
    const body = createBody('domain', { component: componentOf(operation), operation, content }, origin)
    await putBody(editsDir, body)
    await enqueue(editsDir, body)
    return applier('plan', '--profile', 'main', '--candidate', body.candidateId)
  }
  const preflight = ({ revId }) => applier('preflight', '--rev', revId, ...smoke)
  const apply = ({ revId, planToken }, ...args: string[]) =>
    applier('apply', '--rev', revId, '--token', planToken, '--yes', ...args)
  function force(revision) {
    env.HARNESS2_ALLOW_UNEVALUATED = '1'
    return apply(revision, '--allow-unevaluated')
  }

  return {
    home,
    folder,
    patchPath,
    applier,
    evaluator: tool('harness2-eval'),
    plan,
    preflight,
    apply,
    force,
    async install(operation: string, content: string) {
      const revision = await plan(operation, content)
      await preflight(revision)
      return { ...revision, ...(await force(revision)) }
    },
    rollback: ({ revId }, ...args: string[]) => applier('rollback', '--rev', revId, ...args),
    patch: () => readFileSync(patchPath, 'utf8'),
    /** The last patch to a row, which is the one in effect. */
    row: (id: string) => parseRows(readFileSync(patchPath, 'utf8')).findLast((row) => row.id === id),
  }
}
