import type { Application } from '../application/definition.ts'
import { noUsage, type Usage } from '../core/state.ts'
import { contractText } from '../core/wording.ts'
import type { ImproveHost } from '../improve/host.ts'
import { type Improvement, improve } from '../improve/improve.ts'
import type { ImproveOptions as CoreOptions, Progress } from '../improve/options.ts'
import type { Task } from '../improve/task.ts'
import { resolveModel } from '../models/resolve.ts'
import type { ModelSource } from '../models/types.ts'
import { copiesLog } from '../runtime/history.ts'
import { type Host, openJournal } from '../runtime/host.ts'
import type { StoredRun } from '../store/store.ts'
import { harnessOf } from './describe.ts'
import { add, queueLog, usedTasksLog } from './logs.ts'
import { askProposer } from './proposer.ts'
import { noteWave, reportsOf, storageOf } from './races.ts'
import { addUsage, rollout, rolloutId } from './rollouts.ts'
import { type MeasureOptions, type Subject, subjectOf } from './subject.ts'

/** What one rollout is likely to use: the mean of the app's latest runs, or a floor from its prompt's size. */
interface Estimate {
  tokens: number
  cost?: number
  measured: boolean
}

export type ImproveProgress = Progress & { perRollout: Estimate; unsimulated: string[] }

export interface ImproveOptions extends MeasureOptions, Omit<CoreOptions, 'onProgress'> {
  /** By default, the model of the role that takes the task. */
  proposerModel?: ModelSource
  /** Also show the proposer the tasks of this app's stored runs that failed. They are never held out. */
  failedRuns?: boolean
  onProgress?(progress: ImproveProgress): void
}

export type ImproveResult = Improvement & { usage: Usage }

const FAILED_RUNS = 200

/** Runs `improve` with Pawl as its host. */
export async function improveApp(
  host: Host,
  app: Application,
  tasks: readonly Task[],
  options: ImproveOptions,
): Promise<ImproveResult> {
  const { model, baseUrl, detach, signal, proposerModel, failedRuns, onProgress, ...design } = options
  const { store } = host
  const subject = await subjectOf(host, app, tasks, options)
  const { binding, harness, unsimulated } = subject
  const failed = failedRuns ? await failedTasks(host, app.id) : new Map<Task, StoredRun>()
  const proposer = proposerModel
    ? await resolveModel(proposerModel, { ...host, baseUrl: subject.options.baseUrl })
    : subject.rootModel
  let usage = noUsage()

  const improveHost: ImproveHost = {
    ...storageOf(store, app.id),
    setting: subject.setting,
    incumbent: harness.revision,
    harnessWith: (edits) => harnessOf(binding.declaration, [...harness.edits, ...edits]),
    proposer: { model: proposer.name, ask: (prompt) => askProposer(proposer, prompt, signal) },
    queued: () => store.readLog(queueLog(app.id)),
    reports: () => reportsOf(store, app.id),
    usedTasks: async () => new Set((await store.readLog<string[]>(usedTasksLog(app.id))).flat()),
    markUsed: (hashes) => add(store, usedTasksLog(app.id), hashes),
    noteWave: (preregistration, progress) => noteWave(host, binding.declaration, preregistration, progress),
    async rollout(job) {
      const source = failed.get(job.task)
      if (source) await add(store, copiesLog(source), rolloutId(subject, job), source)
      const draw = await rollout(subject, job)
      usage = addUsage(usage, draw.usage)
      return draw
    },
    now: host.now,
  }
  const perRollout = await estimate(subject, tasks)
  const result = await improve(improveHost, [...tasks, ...failed.keys()], {
    ...design,
    onProgress: (progress) => onProgress?.({ ...progress, perRollout, unsimulated }),
  })
  return { ...result, usage }
}

/** The tasks of an app's latest failed runs, each with its run. */
async function failedTasks(host: Host, app: string): Promise<Map<Task, StoredRun>> {
  const tasks = new Map<Task, StoredRun>()
  for (const run of await host.store.list({ app, statuses: ['failed'], limit: FAILED_RUNS })) {
    const [first, ...later] = (await openJournal(host, run.id)).state.turns
    // A follow-up turn makes no sense without the turns before it.
    if (first && later.length === 0)
      tasks.set({ input: contractText(first.contract), visibleOnly: true }, run)
  }
  return tasks
}

async function estimate({ host, binding }: Subject, tasks: readonly Task[]): Promise<Estimate> {
  const query = { app: binding.ref.id, statuses: ['completed' as const], limit: 50 }
  const runs = [...(await host.store.list({ ...query, rollout: true })), ...(await host.store.list(query))]
  if (runs.length === 0) {
    const { roles, tools } = binding.declaration
    return { tokens: Math.ceil(JSON.stringify([roles, tools, tasks[0]?.input]).length / 4), measured: false }
  }
  const { inputTokens, outputTokens, cost } = runs.map(({ usage }) => usage).reduce(addUsage)
  return {
    tokens: Math.ceil((inputTokens + outputTokens) / runs.length),
    cost: cost && cost / runs.length,
    measured: true,
  }
}
