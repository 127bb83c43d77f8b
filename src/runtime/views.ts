import { differences } from '../application/snapshot.ts'
import type { ApplicationRef } from '../core/declaration.ts'
import type { Failure } from '../core/errors.ts'
import { hasEnded, type Lifecycle } from '../core/lifecycle.ts'
import { isRest, nextStep } from '../core/next-step.ts'
import type { ArtifactRef } from '../core/protocol.ts'
import type { Candidate, RunState, Trace } from '../core/state.ts'
import type { Journal } from '../store/journal.ts'
import type { RunQuery, RunSummary, StoredRun } from '../store/store.ts'
import { appChanged } from './blocked.ts'
import type { Host } from './host.ts'
import { type RunResult, resultOf } from './result.ts'

export interface TraceView
  extends Pick<
    Trace,
    'id' | 'role' | 'parent' | 'contract' | 'progress' | 'candidates' | 'report' | 'review'
  > {
  status: 'working' | 'waiting' | 'done' | 'failed' | 'cancelled'
  error?: Failure
}

export interface RunView extends RunResult {
  app: ApplicationRef
  models: string[]
  /** Parents before their children. */
  traces: TraceView[]
  /** The candidate ledger: every version, its validations, its lifecycle and its adoption. */
  candidates: Candidate[]
  artifacts: ArtifactRef[]
  /** `lag` counts the events that the app's projector is not known to have seen. */
  projection?: { lag: number; error?: string }
}

export interface ListedRun extends Omit<RunSummary, 'owner' | 'asking'> {
  id: string
}

const INTERRUPTED: Failure = {
  code: 'interrupted',
  message: 'The process that was running it has died.',
  hint: 'Resume it to go on.',
}

/** The journal can't know that its owner has died, or that its app has changed. */
async function standing(
  host: Host,
  run: StoredRun,
  life: Lifecycle,
  blocked: Failure | false | undefined,
): Promise<Lifecycle> {
  if (hasEnded(life) || (await host.claims.isOwned(run.id, life.owner?.id))) return life
  if (blocked) return { status: 'blocked', error: blocked }
  return life.status === 'running' ? { status: 'stopped', error: INTERRUPTED } : life
}

export async function currentResult(host: Host, journal: Journal): Promise<RunResult> {
  const { run, state } = journal
  const ref = state.snapshot.application
  const known = host.registry.resolve(ref) ?? host.registry.latest(ref.id)
  const changes = known ? differences(state.snapshot, known) : []
  const blocked = known ? changes.length > 0 && appChanged(journal, changes) : run.notes.blocked
  return resultOf(run.id, state, await standing(host, run, state.life, blocked))
}

export async function viewOf(host: Host, journal: Journal): Promise<RunView> {
  const { state, run } = journal
  const { application, models, services } = state.snapshot
  const { cursor = 0, error } = run.notes.projection ?? {}
  return {
    ...(await currentResult(host, journal)),
    app: application,
    models: [...new Set(Object.values(models).map(({ name }) => name))],
    traces: [...state.traces.values()].map((trace) => traceView(state, trace)),
    candidates: [...state.candidates.values()],
    artifacts: [...state.artifacts.values()],
    ...(services.includes('projector') && { projection: { lag: Math.max(0, state.seq - cursor), error } }),
  }
}

function traceView(state: RunState, trace: Trace): TraceView {
  const { id, role, parent, contract, progress, candidates, report, review } = trace
  const about = { id, role, parent, contract, progress, candidates, report, review }
  const step = nextStep(state, trace)
  if (step.kind === 'done') return { ...about, status: 'done' }
  if (step.kind === 'fail') return { ...about, status: 'failed', error: step.error }
  if (review?.decision === 'reject') return { ...about, status: 'failed' }
  if (state.life.status === 'cancelled') return { ...about, status: 'cancelled' }
  return { ...about, status: isRest(step) ? 'waiting' : 'working' }
}

/** The stored statuses that a run of each shown status may have. */
const STORED_AS: Partial<Record<Lifecycle['status'], Lifecycle['status'][]>> = {
  stopped: ['stopped', 'running'],
  blocked: ['stopped', 'running', 'waiting', 'queued'],
}

export async function listRuns(host: Host, query: RunFilter): Promise<ListedRun[]> {
  const { status, limit = 50 } = query
  const statuses = status && (STORED_AS[status] ?? [status])
  const listed: ListedRun[] = []
  for (let { before } = query; listed.length < limit; ) {
    const page = await host.store.list({ ...query, statuses, before, limit })
    for (const run of page) {
      const { key: _, notes: __, asking: ___, owner, ...summary } = run
      const life = await standing(
        host,
        run,
        {
          status: run.status,
          owner: owner ? { id: owner, claim: 0 } : undefined,
        },
        run.notes.blocked,
      )
      if (!status || life.status === status) listed.push({ ...summary, status: life.status })
    }
    if (page.length < limit) break
    before = page.at(-1)?.id
  }
  return listed.slice(0, limit)
}

export interface RunFilter extends Partial<Omit<RunQuery, 'statuses' | 'asking'>> {
  status?: Lifecycle['status']
}
