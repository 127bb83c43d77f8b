import { randomUUID } from 'node:crypto'
import { resolve } from 'node:path'
import type { Check } from '../application/checks.ts'
import type { Application, OutputOf } from '../application/definition.ts'
import { ApplicationRegistry } from '../application/registry.ts'
import { PawlError } from '../core/errors.ts'
import type { Json } from '../core/json.ts'
import type { Decision } from '../core/records.ts'
import { DONE_UNSEEN } from '../core/wording.ts'
import type { RunEvent } from '../events/run-event.ts'
import type { EvalOptions, Evaluation } from '../harness/evaluate.ts'
import { type HarnessControls, harnessControls } from '../harness/facade.ts'
import type { ImproveOptions, ImproveResult } from '../harness/improve.ts'
import type { Task as GradedTask } from '../improve/task.ts'
import type { Session } from '../runner/session.ts'
import { DEFAULT_STORE, isPostgres, openStore } from '../store/open.ts'
import type { Store } from '../store/store.ts'
import { Background } from './background.ts'
import { Claims } from './claims.ts'
import type { Task } from './contract.ts'
import type { DecisionOptions } from './decisions.ts'
import { type EventOptions, readEvents } from './event-log.ts'
import { keptFolds } from './folds.ts'
import { handleOf, type RunHandle } from './handle.ts'
import { type Host, type HostOptions, newRunId, withJournal } from './host.ts'
import { checkOptions } from './options.ts'
import type { RestoreOptions } from './restore.ts'
import type { RunResult, TypedResult } from './result.ts'
import type { ResumeOptions, RunOptions, SendOptions } from './runs.ts'
import { type ListedRun, listRuns, type RunFilter, type RunView, viewOf } from './views.ts'

export interface RuntimeOptions extends Partial<HostOptions> {
  /** A SQLite file, or a postgres:// URL. */
  store?: string | Store | undefined
  applications?: readonly Application[]
}

// Each group of verbs is loaded on first use, so that a program which only looks at runs starts quickly.
let runner: Promise<typeof import('./runs.ts')> | undefined
const runs = () => (runner ??= import('./runs.ts'))
const decisions = () => import('./decisions.ts')
const history = () => import('./history.ts')

async function observersOf(host: Host, session: Session): ReturnType<Host['observers']> {
  if (!session.binding.app.improve || session.state.snapshot.rollout) return []
  return [(await import('../harness/cycle.ts')).watchForFailures(host, session)]
}

/** Starts, restores and steers the runs of one store. */
export class ApplicationRuntime {
  readonly harness: HarnessControls
  readonly #host: Host

  private constructor(host: Host) {
    this.#host = host
    this.harness = harnessControls(host)
  }

  /** @internal For Pawl's own layers, such as the server and the worker. */
  static hostOf(runtime: ApplicationRuntime): Host {
    return runtime.#host
  }

  static async open(options: RuntimeOptions = {}): Promise<ApplicationRuntime> {
    checkOptions('open', options)
    const { store: location = DEFAULT_STORE, applications = [], ...given } = options
    const { env = process.env, now = Date.now, newId = randomUUID } = given
    const registry = new ApplicationRegistry(env)
    let store: Store
    try {
      for (const app of applications) await registry.register(app)
      if (applications.length) await runs()
      store = typeof location === 'string' ? await openStore(location) : location
    } catch (error) {
      await registry.close()
      throw error
    }
    const parts = { store, registry, claims: new Claims(store.presence), background: new Background() }
    const host: Host = {
      ...given,
      env,
      now,
      newId,
      ...parts,
      lend: keptFolds(store, now),
      storeFile: typeof location === 'string' && !isPostgres(location) ? resolve(location) : undefined,
      observers: (session) => observersOf(host, session),
    }
    return new ApplicationRuntime(host)
  }

  /** Runs a task until it ends, waits for a person or is stopped. */
  async run<Checks extends readonly Check[]>(app: Application<Checks>, task: Task, options: RunOptions = {}) {
    checkOptions('run', options)
    const { id = newRunId(this.#host) } = options
    const result = this.#host.claims.holdUnless(options.detach, id, async (stopped) =>
      (await runs()).run(this.#host, id, app, task, options, stopped),
    )
    return result as Promise<TypedResult<OutputOf<Checks>>>
  }

  /** As `run`, with a handle that streams the run's events. */
  start<Checks extends readonly Check[]>(
    app: Application<Checks>,
    task: Task,
    options: Omit<RunOptions, 'onEvent'> = {},
  ): RunHandle<OutputOf<Checks>> {
    const { id = newRunId(this.#host) } = options
    return handleOf(id, (onEvent) => this.run(app, task, { ...options, id, onEvent }))
  }

  async resume(id: string, options: ResumeOptions = {}): Promise<RunResult> {
    checkOptions('resume', options)
    return this.#host.claims.holdUnless(options.detach, id, async (stopped) =>
      (await runs()).resume(this.#host, id, options, stopped),
    )
  }

  /** Adds a follow-up turn, with a contract, validation and limits of its own. */
  async send(id: string, task: Task, options: SendOptions = {}): Promise<RunResult> {
    checkOptions('send', options)
    return this.#host.claims.holdUnless(options.detach, id, async (stopped) =>
      (await runs()).send(this.#host, id, task, options, stopped),
    )
  }

  /** Pauses a run, wherever it is running. */
  async stop(id: string): Promise<RunResult> {
    return (await decisions()).stop(this.#host, id)
  }

  /** Ends a run and its whole tree, for good. */
  async cancel(id: string): Promise<RunResult> {
    return (await decisions()).cancel(this.#host, id)
  }

  /** `input` replaces the arguments that the model gave. */
  async approve(id: string, pending: string, options: DecisionOptions & { input?: Json } = {}) {
    checkOptions('approve', options)
    return this.#decide(id, pending, { decision: 'approved', input: options.input }, options)
  }

  deny(id: string, pending: string, options: DecisionOptions & { reason?: string } = {}) {
    return this.#decide(id, pending, { decision: 'denied', reason: options.reason }, options)
  }

  async answer(id: string, pending: string, answer: string, options: DecisionOptions = {}) {
    if (!String(answer ?? '').trim()) throw new PawlError('invalid_argument', 'The answer is empty.')
    return this.#decide(id, pending, { decision: 'answered', answer: String(answer) }, options)
  }

  /** Says what came of an effect whose outcome is unknown. One that was not done is performed on resume. */
  async settle(id: string, pending: string, options: DecisionOptions & { done: boolean; result?: Json }) {
    const { done, result = DONE_UNSEEN } = options
    if (typeof done !== 'boolean')
      throw new PawlError('invalid_argument', 'Say whether it was done: true or false.')
    return this.#decide(id, pending, done ? { decision: 'done', result } : { decision: 'not_done' }, options)
  }

  async #decide(
    id: string,
    pending: string,
    decision: Decision,
    { by }: DecisionOptions,
  ): Promise<RunResult> {
    return (await decisions()).decide(this.#host, id, pending, decision, by)
  }

  show(id: string): Promise<RunView> {
    return withJournal(this.#host, id, (journal) => viewOf(this.#host, journal))
  }

  /** Newest first. */
  list(filter: RunFilter = {}): Promise<ListedRun[]> {
    return listRuns(this.#host, filter)
  }

  events(id: string, options: EventOptions = {}): AsyncIterable<RunEvent> {
    return readEvents(this.#host, id, options)
  }

  /** Gives the app's projector whatever events of a run it has not seen. */
  reconcile(id: string): Promise<RunView> {
    return withJournal(this.#host, id, async (journal) => {
      await (await import('./projection.ts')).reconcile(this.#host, journal)
      return viewOf(this.#host, journal)
    })
  }

  /** Returns a run to the event numbered `to`. It deletes nothing, and never crosses an effect. */
  rewind(id: string, { to }: { to: number }): Promise<RunResult> {
    return this.#host.claims.holdIdle(id, async () => (await history()).rewind(this.#host, id, to))
  }

  /** Makes a new run from a run's journal up to the event numbered `at`. */
  async fork(id: string, options: { at: number; id?: string }): Promise<RunResult> {
    return (await history()).fork(this.#host, id, options.at, options.id)
  }

  /** Binds a run to its app as that now is, or to another model. */
  migrate(id: string, options: RestoreOptions = {}): Promise<RunResult> {
    return this.#host.claims.holdIdle(id, async () => (await history()).migrate(this.#host, id, options))
  }

  async export(id: string, folder: string): Promise<void> {
    return (await import('./transfer.ts')).exportRun(this.#host, id, folder)
  }

  async import(folder: string, options: { id?: string } = {}): Promise<RunResult> {
    return (await import('./transfer.ts')).importRun(this.#host, folder, options.id)
  }

  delete(id: string): Promise<void> {
    return this.#host.claims.holdIdle(id, async () => (await history()).remove(this.#host, id))
  }

  /** Measures an app on tasks, in rollouts that perform no effect. */
  async eval(app: Application, tasks: readonly GradedTask[], options: EvalOptions = {}): Promise<Evaluation> {
    return (await import('../harness/evaluate.ts')).evaluate(this.#host, app, tasks, options)
  }

  /** Proposes edits to an app's harness, and races them on held-out tasks. It applies nothing. */
  async improve(
    app: Application,
    tasks: readonly GradedTask[],
    options: ImproveOptions = {},
  ): Promise<ImproveResult> {
    return (await import('../harness/improve.ts')).improveApp(this.#host, app, tasks, options)
  }

  /** Stops the runs under way, which can be resumed, and closes the store. */
  async close(): Promise<void> {
    const { lingering } = await this.#host.claims.close()
    await this.#host.background.close()
    await this.#host.registry.close()
    await this.#host.store.close(lingering)
  }
}
