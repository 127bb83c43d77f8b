import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { PLUGIN } from '../harness.ts'
import { withPatch } from '../profile/copy.ts'
import type { Profile } from '../profile/profile.ts'
import { formatRows } from '../profile/rows.ts'
import { causeIn, dumpRows, type Exit, runDsh } from '../profile/run.ts'
import { liesIn } from '../rollout/reach.ts'
import { readableWith } from '../rollout/sandbox.ts'
import { copyWorkspace, isTemporary, withScratch } from '../rollout/workspace.ts'
import { readJson } from '../store/files.ts'
import type { RolloutConfig, RolloutResult } from './plugin.ts'

const RUNNER_ROW = 'headless-runner'
const TIMEOUT_MS = 600_000
/** For dsh to boot, and to exit. */
const OVERHEAD_MS = 120_000
/** A rollout has a dsh to itself, so every background job is its own. */
const JOB_TOOLS = ['job_list', 'job_output', 'job_kill']

export interface Conditions {
  /** A folder that each rollout gets a copy of. Without one, it starts in an empty folder. */
  workspace?: string | undefined
  /** Whether the plugin's own cycle runs in rollouts. */
  cycles?: boolean
  /** The file that holds the answers. */
  taskFile?: string
}

type Run = (task: string, maxSteps: number) => Promise<Exit & { result: RolloutResult | undefined }>

/** Returns a function that runs one task in a confined headless dsh, under the given patch file. */
export async function headless(
  profile: Profile,
  patch: string,
  { workspace, cycles, taskFile }: Conditions = {},
): Promise<Run> {
  const rows = await withPatch(profile, patch, dumpRows)
  if (!rows.some(({ id }) => id === RUNNER_ROW)) {
    throw new PawlError(
      'profile-not-headless',
      `Rollouts run headless, and ${profile.name} is not a headless profile.`,
    )
  }
  const own = rows.find(({ id }) => id === PLUGIN)
  const list = (key: string) => [own?.config?.[key] ?? []].flat().map(String)
  const sandbox = {
    probeTools: [...list('probeTools'), ...JOB_TOOLS],
    probeFolders: list('probeFolders'),
    probeNetwork: own?.config?.probeNetwork === true,
    workspace,
    mode: workspace && isTemporary(workspace) ? ('read-only' as const) : ('workspace-write' as const),
  }
  if (taskFile && liesIn(readableWith(sandbox.probeFolders, workspace), taskFile)) {
    throw new PawlError('tasks-readable', `A rollout could read the answers in ${taskFile}.`, {
      hint: "Keep the task file outside the workspace, probeFolders and the system's folders.",
    })
  }
  // What a cycle learns from a held-out task must stay in the rollout's own home.
  const ownPatch = cycles
    ? { config: { ...own?.config, ledgerPath: 'ledger.jsonl', editsDir: '' } }
    : { disabled: true }
  const name = new URL('./eval-plugin.js', import.meta.url).href

  return (task, maxSteps) =>
    withPatch(profile, patch, (copy) =>
      withScratch(async (cwd) => {
        if (workspace) await copyWorkspace(workspace, cwd)
        const [overlayPath, resultPath] = [join(copy.home, 'rollout.yml'), join(copy.home, 'rollout.json')]
        const limits = { maxSteps, maxTokens: Number.MAX_SAFE_INTEGER, timeoutMs: TIMEOUT_MS }
        const config: RolloutConfig = { ...sandbox, ...limits, resultPath }
        const overlay = [
          { insert: [{ id: 'harness2-rollout', name, config }] },
          // In the overlay, a task can be of any length and can't be taken for a flag.
          { id: RUNNER_ROW, inject: ['headlessStartup', 'harness2Rollout'], config: { task } },
          { id: 'session-title-llm', disabled: true },
          { id: PLUGIN, ...ownPatch },
        ]
        await writeFile(overlayPath, formatRows(overlay))
        const timeout = TIMEOUT_MS + OVERHEAD_MS
        const exit = await runDsh(copy, ['--patch', overlayPath, 'rollout'], { cwd, timeout })
        return { ...exit, result: await readJson<RolloutResult>(resultPath) }
      }),
    )
}

/** Boots dsh and stops it before its first request. Only dsh knows which model its settings choose. */
export async function modelOf(run: Run): Promise<string> {
  const { result, stderr } = await run('Nothing', 0)
  if (result) return result.model
  throw new PawlError('dsh-failed', `dsh did not start: ${causeIn(stderr)}`)
}
