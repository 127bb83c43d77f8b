import { once } from 'node:events'
import { mkdirSync, readdirSync, readlinkSync, realpathSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import * as rolloutPlugin from '../src/eval/plugin.ts'
import { relocate } from '../src/plugin/history.ts'
import { runIn } from '../src/profile/run.ts'
import { copyWorkspace, isTemporary } from '../src/rollout/workspace.ts'
import { readJson } from '../src/store/files.ts'
import { startLoop, turn } from './loop.ts'
import { scratch } from './world.ts'

it('moves a workspace in the history, and no path that only looks like it', () => {
  const history = [{ text: 'In /app. See "/app/a", /apple, /app.old and /srv/app' }]
  expect(relocate(history, '/app', '/copy')).toEqual([
    { text: 'In /copy. See "/copy/a", /apple, /app.old and /srv/app' },
  ])
})

it('copies a workspace, links its dependencies, and refuses one that is too large', async () => {
  const [source, target] = [realpathSync(scratch()), scratch()]
  mkdirSync(join(source, 'node_modules'))
  writeFileSync(join(source, 'a.txt'), 'a')
  await copyWorkspace(source, target)
  expect(readdirSync(target)).toEqual(['a.txt', 'node_modules'])
  expect(readlinkSync(join(target, 'node_modules'))).toBe(join(source, 'node_modules'))

  truncateSync(join(source, 'a.txt'), 101 * 1024 * 1024)
  await expect(copyWorkspace(source, scratch())).rejects.toMatchObject({ code: 'workspace-too-large' })
})

it('knows which workspaces the sandbox would leave writable', () => {
  expect([isTemporary(scratch()), isTemporary('/usr')]).toEqual([true, false])
})

/** One turn under the plugin that each rollout loads, with failed requests retried. Gives what it reports. */
async function rolloutOf(model, timeoutMs = 600_000) {
  const resultPath = join(scratch(), 'result.json')
  const { ctx, createAgent } = await startLoop((request) => model(request, agent))
  onTestFinished(() => ctx.fiber.dispose())
  ctx.on('agent/request-error', async () => ({ kind: 'retry' }))
  const sandbox = { probeTools: [], probeFolders: [], mode: 'read-only' }
  await ctx.plugin(rolloutPlugin, { ...sandbox, maxSteps: 5, maxTokens: 1e6, timeoutMs, resultPath })
  const agent = await createAgent()
  await turn(agent, 'Work.')
  return readJson(resultPath)
}

it('fails a rollout that runs out of time, and calls that no outage', async () => {
  const result = await rolloutOf(({ signal }) => once(signal, 'abort').then(() => ({ error: 'ABORTED' })), 20)
  expect([result.completed, result.outage]).toEqual([false, undefined])
})

it.each([
  ['is stopped during the retries', true, 'SERVER: No.'],
  ['then gets its answer', false, undefined],
])('tells whether an outage ended a rollout that %s', async (_, stopped, outage) => {
  let attempts = 0
  const result = await rolloutOf((_, agent) => {
    if (++attempts === 2 && stopped) agent.cancel({ kind: 'parent' })
    return attempts === 1 ? { error: 'SERVER' } : { text: 'Done.' }
  })
  expect([result.completed, result.outage]).toEqual([!stopped, outage])
})

it('takes no exit code from a program that had to be ended', async () => {
  const graceful = 'trap "exit 0" TERM; while :; do sleep 0.05; done'
  const { code } = await runIn({ home: scratch(), name: 'main' }, 'sh', ['-c', graceful], { timeout: 200 })
  expect(code).toBeNull()
})
