import { hashOf } from '../core/hash.ts'
import { hasEnded } from '../core/lifecycle.ts'
import type { RunRecord } from '../core/records.ts'
import { contractText } from '../core/wording.ts'
import { type BodyRef, editOf } from '../improve/cycle/bodies.ts'
import type { CycleHost } from '../improve/cycle/host.ts'
import type { LedgerRecord } from '../improve/cycle/ledger.ts'
import { experienceOf } from '../improve/race/explain.ts'
import type { Model } from '../models/types.ts'
import type { Session } from '../runner/session.ts'
import { type Host, openJournal } from '../runtime/host.ts'
import { runArm } from './arms.ts'
import { harnessOf } from './describe.ts'
import { add, amend, cycleLog, keep, queueLog, recall, usedTasksLog } from './logs.ts'
import { askProposer } from './proposer.ts'
import { reportsOf } from './races.ts'

/** Pawl as the host of one cycle. `context` is the size of the run's last request, if a provider gave it. */
export function cycleHost(host: Host, session: Session, context: number): CycleHost {
  const { store } = host
  const { state, runId, journal, emit } = session
  const { run } = journal
  const { declaration } = state.snapshot
  const app = declaration.id
  const about = { run: runId, trace: 'root' }
  const bodyKey = ({ candidateId, operation }: BodyRef) =>
    `edit/${run.key}/${hashOf([candidateId, operation])}`
  const turn = state.turns.at(-1)
  const task = turn ? contractText(turn.contract) : ''

  return {
    taskId: runId,
    task,
    harness: harnessOf(declaration, [...state.harness.frozen, ...state.harness.patched]),
    context: { count: context || Math.ceil(task.length / 4), measured: context > 0 },
    tried: async () => (await reportsOf(store, app)).flatMap(experienceOf),
    ask: (prompt, signal) =>
      askProposer(session.models.get(`role:${declaration.root}`) as Model, prompt, signal),
    canProbe: () => true,
    runArm: (arm) => runArm(host, session, arm),
    putBody: async (body) => void (await keep(store, bodyKey(body), body, run)),
    getBody: (ref) => recall(store, bodyKey(ref)),
    markUsed: (hashes) => add(store, usedTasksLog(app), hashes),
    queue: (body) => add(store, queueLog(app), editOf(body), run),
    async append(build) {
      const next = async (length: number) =>
        build((await store.readLog<LedgerRecord>(cycleLog(app), length - 1)).at(-1)?.id ?? null)
      return (await amend(store, cycleLog(app), next, run)) as LedgerRecord
    },
    async patch(edits) {
      const record: RunRecord = { type: 'harness.patched', edits: [...edits] }
      // The fence refuses our journal once the run has been let go, but one that waits still has steps to come.
      await journal.append(record).catch(async () => {
        await (await openJournal(host, runId)).write(({ life }) => (hasEnded(life) ? [] : [record]))
      })
    },
    emit: (record) => emit?.({ type: 'cycle.recorded', ...about, record }),
    warn: (failure) =>
      emit?.({ type: 'cycle.warned', ...about, ...failure, message: session.redact(failure.message) }),
    now: host.now,
    uuid: () => host.newId(),
  }
}
