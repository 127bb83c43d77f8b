import { join, resolve } from 'node:path'
import { PawlError } from '../../../../src/core/errors.ts'
import { hashOf } from '../../../../src/core/hash.ts'
import { clip } from '../../../../src/core/json.ts'
import { experienceOf } from '../../../../src/improve/improve.ts'
import { forecast } from '../../../../src/improve/race/forecast.ts'
import { batchIdOf, type Preregistration, preregister } from '../../../../src/improve/race/preregistration.ts'
import { explain, type Report, recompute } from '../../../../src/improve/race/report.ts'
import { runRace } from '../../../../src/improve/race/run.ts'
import type { Rollout, RunRollout } from '../../../../src/improve/rollout.ts'
import { distinctTasks, splitTasks, type TaskSet, tasksHash } from '../../../../src/improve/task.ts'
import { readTasks } from '../../../../src/tasks/read.ts'
import { blockOf } from '../apply/block.ts'
import { openProfile } from '../cli/profile.ts'
import type { Globals } from '../cli/program.ts'
import { checkIntact, loadRevision, type Revision } from '../cli/revision.ts'
import { readJson, writeJson } from '../store/files.ts'
import { appendLine, readLines } from '../store/lines.ts'
import { addOutcome } from '../store/notes.ts'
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

const evalPath = ({ editsDir }: Revision, ...names: string[]) => join(editsDir, '..', 'eval', ...names)

/** Races a revision against the profile under it. The same command again resumes, or repeats its report. */
export async function run(options: RunOptions) {
  const revision = await loadRevision(options, options.revision)
  await checkIntact(revision)
  const tasks = await gradableTasks(options.tasks)
  const profile = await openProfile(options, revision.manifest.profile)
  const real = options.runner === 'real'
  const runner = real ? await realRunner(profile, revision, options.workspace) : fakeRunner
  const preregistration = await register(revision, tasks, runner, options)
  const batch = batchIdOf(preregistration)
  const path = evalPath(revision, batch, 'report.json')
  const earlier = await readJson(path)
  if (earlier) return summaryOf(recompute(earlier), path)

  const host = {
    rollout: await journaled(evalPath(revision, batch, 'rollouts.jsonl'), runner.rollout),
    markUsed: async (hashes: string[]) =>
      void (real && (await appendLine(evalPath(revision, 'used.jsonl'), () => hashes))),
    now: () => new Date(),
  }
  const outcome = await runRace(host, preregistration, { tasks, concurrency: CONCURRENCY })
  if ('paused' in outcome) {
    throw new PawlError('outage', outcome.paused, { hint: 'Run the same command again to go on from here.' })
  }
  await writeJson(path, outcome.report)
  for (const tried of experienceOf(outcome.report)) await addOutcome(revision.editsDir, tried)
  return summaryOf(outcome.report, path)
}

export function summaryOf(report: Report, path: string) {
  const { verdict, batchId, revisionId, providerClass, rollouts, standings, unavailableTool } = report
  const message = unavailableTool
    ? `The agent called ${unavailableTool}, which a rollout may not run. See probeTools and probeNetwork.`
    : explain(report)
  return { verdict, message, report: resolve(path), batchId, revisionId, providerClass, rollouts, standings }
}

async function gradableTasks(path: string): Promise<TaskSet> {
  const tasks = distinctTasks(await readTasks(path))
  for (const { input, expected, checker } of tasks.values()) {
    if (expected !== undefined || checker) continue
    throw new PawlError(
      'invalid-tasks',
      `The task ${JSON.stringify(clip(input, 60))} has no expected answer and no checker.`,
    )
  }
  return tasks
}

/** Written before the first rollout, and read back on a restart, when some of its tasks count as used. */
async function register(revision: Revision, tasks: TaskSet, runner: Runner, options: RunOptions) {
  const { manifest, plan } = revision
  const { model, providerClass } = runner
  const draft = {
    contenders: [{ revisionId: manifest.revId, edits: plan.edits }],
    incumbent: blockOf(plan.patchBefore)?.revId ?? null,
    setting: { config: manifest.basePatchHash, model, grader: 'checker-or-expected', providerClass },
    origin: { profile: manifest.profile, cycleId: manifest.cycleId, planToken: manifest.planToken },
    tasksHash: tasksHash(tasks),
    ...(await readDesign(options.prereg)),
  }
  const key = hashOf([draft, options.workspace ?? null, options.reuseTasks ?? false]).slice(-24)
  const path = evalPath(revision, 'preregistrations', `${key}.json`)
  const earlier = await readJson<Preregistration>(path)
  if (earlier) return earlier

  const used = new Set((await readLines<string[]>(evalPath(revision, 'used.jsonl')))?.flat())
  const { heldOut } = splitTasks(tasks, options.reuseTasks ? new Set() : used, { proposing: false })
  const { impossible } = forecast({ ...draft, edits: 1 }, heldOut.length, draft.budget)
  if (impossible) throw new PawlError(impossible.code, impossible.message)
  const preregistration = preregister({
    ...draft,
    heldOut,
    reusedTasks: heldOut.some((hash) => used.has(hash)),
  })
  await writeJson(path, preregistration, { exclusive: true })
  return preregistration
}

/** No score is drawn twice, so a restart neither pays again nor gets a second chance. */
async function journaled(path: string, rollout: RunRollout): Promise<RunRollout> {
  const known = (await readLines<{ row: number; arm: string; result: Rollout }>(path)) ?? []
  return async (job) => {
    const { row, arm } = job
    const earlier = known.find((each) => each.row === row && each.arm === arm)
    if (earlier) return earlier.result
    const result = await rollout(job)
    if (result.status !== 'outage') await appendLine(path, () => ({ row, arm, result }))
    return result
  }
}
