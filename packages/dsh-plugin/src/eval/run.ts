import { resolve } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { hashOf } from '../../../../src/core/hash.ts'
import { clip } from '../../../../src/core/json.ts'
import { explain } from '../../../../src/improve/race/explain.ts'
import { forecast } from '../../../../src/improve/race/forecast.ts'
import { type Preregistration, preregister } from '../../../../src/improve/race/preregistration.ts'
import { type Report, recompute } from '../../../../src/improve/race/report.ts'
import { type RaceHost, reportKey, runRace } from '../../../../src/improve/race/run.ts'
import type { Rollout } from '../../../../src/improve/rollout.ts'
import { distinctTasks, splitTasks, type TaskSet, tasksHash } from '../../../../src/improve/task.ts'
import { readTasks } from '../../../../src/tasks/read.ts'
import { openProfile } from '../profile/profile.ts'
import { checkIntact, incumbentOf, loadRevision, type Revision } from '../profile/revision.ts'
import type { Globals } from '../program.ts'
import { evalStore } from '../store/evals.ts'
import { readDesign } from './design.ts'
import { fakeRunner, type Runner, realRunner } from './runners.ts'

interface RunOptions extends Globals {
  revision: string
  tasks: string
  prereg?: string
  runner: 'real' | 'fake'
  workspace?: string
  reuseTasks?: boolean
}

const CONCURRENCY = 2

/** Races a revision against the profile under it. The same command again resumes, or repeats its report. */
export async function run(options: RunOptions) {
  const revision = await loadRevision(options, options.revision)
  await checkIntact(revision)
  const tasks = await gradableTasks(options.tasks)
  const profile = await openProfile(options, revision.manifest.profile)
  const real = options.runner === 'real'
  const conditions = { workspace: options.workspace, taskFile: options.tasks }
  const runner = real ? await realRunner(profile, revision, conditions) : fakeRunner
  const store = evalStore(revision.editsDir)

  const host: RaceHost = {
    ...store,
    // No score is drawn twice, so a restart neither pays again nor gets a second chance.
    async rollout(job) {
      const key = `${job.batch}/rollouts/${job.row}-${job.arm}`
      const result = (await store.recall<Rollout>(key)) ?? (await runner.rollout(job))
      return result.status === 'outage' ? result : store.keep(key, result)
    },
    markUsed: real ? store.markUsed : async () => {},
    now: Date.now,
  }
  const preregistration = await register(revision, tasks, runner, options)
  const outcome = await runRace(host, preregistration, { tasks, concurrency: CONCURRENCY })
  if ('outage' in outcome) {
    throw new PawlError('outage', outcome.outage, { hint: 'Run the same command again to go on from here.' })
  }
  return summaryOf(recompute(outcome), store.pathOf(reportKey(outcome.batchId)))
}

export function summaryOf(report: Report, path: string) {
  const { verdict, batchId, revisionId, providerClass, rollouts, standings, unavailableTool } = report
  const message = unavailableTool
    ? `The sandbox stopped a call to ${unavailableTool}, so the task can't be scored. See probeTools and probeFolders. A shell needs bubblewrap.`
    : explain(report)
  return { verdict, message, report: resolve(path), batchId, revisionId, providerClass, rollouts, standings }
}

async function gradableTasks(path: string): Promise<TaskSet> {
  const tasks = distinctTasks(await readTasks(path))
  const bare = [...tasks.values()].find(({ expected, checker }) => expected === undefined && !checker)
  if (!bare) return tasks
  throw new PawlError(
    'invalid-tasks',
    `The task ${JSON.stringify(clip(bare.input, 60))} has no expected answer and no checker.`,
  )
}

/** Kept before the first rollout, and read back on a restart, when some of its tasks count as used. */
async function register(revision: Revision, tasks: TaskSet, runner: Runner, options: RunOptions) {
  const { manifest, plan, editsDir } = revision
  const { model, providerClass } = runner
  const { workspace = null, reuseTasks = false } = options
  const store = evalStore(editsDir)
  const draft = {
    contenders: [{ revisionId: manifest.revId, edits: plan.edits }],
    incumbent: incumbentOf(revision),
    setting: {
      config: hashOf([manifest.basePatchHash, workspace]),
      model,
      grader: 'checker-or-expected',
      providerClass,
    },
    origin: { profile: manifest.profile, cycleId: manifest.cycleId, planToken: manifest.planToken },
    tasksHash: tasksHash(tasks),
    ...(await readDesign(options.prereg)),
  }
  const key = `preregistrations/${hashOf([draft, reuseTasks]).slice(-24)}`
  const earlier = await store.recall<Preregistration>(key)
  if (earlier) return earlier

  const { heldOut, reusedTasks } = splitTasks(tasks, await store.usedTasks(), {
    proposing: false,
    reuseTasks,
  })
  const { impossible } = forecast({ ...draft, edits: 1 }, heldOut.length, draft.budget)
  if (impossible) throw new PawlError(impossible.reason, impossible.message)
  return store.keep(key, preregister({ ...draft, heldOut, reusedTasks }))
}
