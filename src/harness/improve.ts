import type { Application } from '../application/definition.ts'
import { hashOf } from '../core/hash.ts'
import { noUsage, type Usage } from '../core/state.ts'
import { contractText } from '../core/wording.ts'
import type { Edit } from '../improve/edit.ts'
import type { Host as ImproveHost } from '../improve/host.ts'
import { type Improvement, improve } from '../improve/improve.ts'
import type { ImproveOptions as CoreOptions, Progress } from '../improve/options.ts'
import { shortId } from '../improve/race/preregistration.ts'
import type { Task } from '../improve/task.ts'
import { resolveModel } from '../models/resolve.ts'
import type { ModelSource } from '../models/types.ts'
import { type Host, openJournal } from '../runtime/host.ts'
import { noteReport, noteWave, queueLog, usedTasksLog } from './activity.ts'
import { describe, unsimulated } from './describe.ts'
import { amend, keep, recall } from './logs.ts'
import { askProposer, experience } from './proposer.ts'
import { saveContenders } from './revision-store.ts'
import { addUsage, rollout } from './rollouts.ts'
import { type Subject, subjectOf, type TrialOptions } from './subject.ts'

/** What one rollout is likely to use: the mean of the app's latest runs, or a floor from its prompt's size. */
export interface Estimate {
  tokens: number
  cost?: number
  measured: boolean
}

export type ImproveProgress = Progress & { perRollout: Estimate }

export interface ImproveOptions extends TrialOptions, Omit<CoreOptions, 'onProgress'> {
  /** By default, the model of the role that takes the task. */
  proposerModel?: ModelSource
  /** Also show the proposer the tasks of this app's stored runs that failed. They are never held out. */
  failedRuns?: boolean
  onProgress?(progress: ImproveProgress): void
}

export type ImproveResult = Improvement & { usage: Usage }

export async function improveApp(
  host: Host,
  app: Application,
  given: readonly Task[],
  options: ImproveOptions,
) {
  const { model, baseUrl, detach, signal, proposerModel, failedRuns, onProgress, ...design } = options
  const subject = await subjectOf(host, app, given, { model, baseUrl, detach, signal })
  const { id } = subject.binding.ref
  const tasks = failedRuns ? [...given, ...(await failedTasks(host, id))] : given
  const perRollout = await estimate(subject, tasks)

  // Concurrency is in a race's name here, as it decides how the rollouts fall into waves.
  const command = hashOf([subject.setting, subject.harness, design, tasks.map(({ input }) => input)])
  const raceId = (round: number) => shortId('race', [id, command, round], 16)
  const waves = new Map<number, number>()
  let noted: Promise<unknown> = Promise.resolve()
  let usage = noUsage()

  const result = await improve(
    await hostFor(subject, proposerModel, (spent) => (usage = addUsage(usage, spent))),
    tasks,
    {
      ...design,
      onProgress(progress) {
        onProgress?.({ ...progress, perRollout })
        if (progress.phase !== 'race') return
        const { round, contenders, rollouts, budget, threshold, standings } = progress
        const wave = (waves.get(round) ?? 0) + 1
        waves.set(round, wave)
        const note = () =>
          noteWave(host, id, { id: raceId(round), contenders }, wave, {
            rollouts,
            budget,
            threshold,
            standings,
          })
        noted = noted.then(note).catch(() => {})
      },
    },
  ).finally(() => noted)

  for (const [index, { report }] of result.rounds.entries()) {
    if (!report) continue
    await noteReport(host.store, raceId(index + 1), report)
    await saveContenders(host.store, subject.binding, report)
  }
  return { ...result, usage } satisfies ImproveResult
}

async function hostFor(
  subject: Subject,
  proposerModel: ModelSource | undefined,
  spend: (usage: Usage) => void,
) {
  const { host, binding, harness, baseUrl, signal = new AbortController().signal } = subject
  const { store } = host
  const { id } = binding.ref
  const proposer = proposerModel ? await resolveModel(proposerModel, { ...host, baseUrl }) : subject.rootModel
  const usedLog = usedTasksLog(id)
  const used: string[][] = []
  return {
    setting: subject.setting,
    incumbent: harness.revision,
    unsimulated: unsimulated(binding),
    describe: (edits) => describe(binding.declaration, [...harness.edits, ...edits] as Edit[]),
    proposer: { model: proposer.name, ask: (prompt) => askProposer(proposer, prompt, signal) },
    experience: await experience(store, id),
    queued: (await store.readLog<Edit>(queueLog(id))).reverse(),
    async rollout(job) {
      const result = await rollout(subject, job)
      spend(result.usage)
      return result
    },
    markUsed: async (hashes) => void (await amend(store, usedLog, () => hashes, used)),
    usedTasks: async () => new Set((await store.readLog<string[]>(usedLog)).flat()),
    recall: (key) => recall(store, `${id}/${key}`),
    keep: (key, value) => keep(store, `${id}/${key}`, value),
    now: () => new Date(host.now()),
  } satisfies ImproveHost
}

const FAILED_RUNS = 200

/** The tasks of an app's latest failed runs. */
async function failedTasks(host: Host, app: string): Promise<Task[]> {
  const tasks: Task[] = []
  for (const { id } of await host.store.list({ app, statuses: ['failed'], limit: FAILED_RUNS })) {
    const [first, ...later] = (await openJournal(host, id)).state.turns
    // A follow-up turn makes no sense without the turns before it.
    if (first && later.length === 0)
      tasks.push({ id, input: contractText(first.contract), visibleOnly: true })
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
