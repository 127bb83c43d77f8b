import { setTimeout as sleep } from 'node:timers/promises'
import { PawlError } from '../core/errors.ts'
import { checkSize, type Json, parseJson } from '../core/json.ts'
import { findPending, hasExpired, resolution, unsettledEffects, type Waiting } from '../core/pending.ts'
import type { Decision, PendingKind, RunRecord } from '../core/records.ts'
import { type RunState, traceIn } from '../core/state.ts'
import type { Journal } from '../store/journal.ts'
import { type Host, whoIs, withJournal } from './host.ts'
import { settled } from './projection.ts'
import { redactorFor } from './redaction.ts'
import { findBinding } from './restore.ts'
import type { RunResult } from './result.ts'

// Anyone may do these, from any process, whether or not the run has an owner. Each is decided against the
// journal's last entry, so of two at once one wins and the other is told.

const VERBS: Record<PendingKind, string> = {
  approval: 'approve or deny',
  question: 'answer',
  outcome_unknown: 'settle',
}

/** How long `stop` and `cancel` wait for a live owner to let go, before they report it as still running. */
const RELEASE_POLLS = 100
const RELEASE_POLL_INTERVAL = 50

export interface DecisionOptions {
  /** Who decided. By default, the user of this process. */
  by?: string
}

const KINDS: Record<Decision['decision'], PendingKind> = {
  approved: 'approval',
  denied: 'approval',
  expired: 'approval',
  answered: 'question',
  done: 'outcome_unknown',
  not_done: 'outcome_unknown',
}

export async function decide(host: Host, id: string, pending: string, given: Decision, by?: string) {
  const json = JSON.stringify(given)
  checkSize('tool result', Buffer.byteLength(json))
  return host.claims.inTurn(id, () =>
    withJournal(host, id, (journal) => resolve(host, journal, pending, json, by)),
  )
}

async function resolve(host: Host, journal: Journal, pending: string, json: string, by?: string) {
  const secretive = journal.state.snapshot.services.some((name) => name.startsWith('credentials.'))
  const binding = secretive ? await findBinding(host, journal) : undefined
  const decision = parseJson(redactorFor(host, binding)(json)) as Decision

  await journal.write(async (state) => {
    const operation = findPending(state, pending)
    if (operation.pending.kind !== KINDS[decision.decision]) {
      throw new PawlError('wrong_decision', `${pending} is something to ${VERBS[operation.pending.kind]}.`)
    }
    if (hasExpired(operation, host.now())) {
      throw new PawlError('approval_expired', `${pending} has expired, and counts as denied.`)
    }
    if (decision.decision === 'approved' && decision.input !== undefined) {
      await checkEdit(host, journal, operation, decision.input)
    }
    return [resolution(operation, decision, whoIs(host, by))]
  })
  return settled(host, journal)
}

/** The runner parses the arguments again. Refusing a bad edit now leaves the approval open for a better one. */
async function checkEdit(host: Host, journal: Journal, operation: Waiting, input: Json): Promise<void> {
  if (traceIn(journal.state, operation.trace).adoption === operation) {
    throw new PawlError('invalid_argument', "An adoption can't be edited: its content is what was validated.")
  }
  const parsed = await (await findBinding(host, journal))?.tools
    .get(operation.name)
    ?.parse(structuredClone(input))
  if (parsed?.ok === false)
    throw new PawlError('invalid_argument', `The arguments are not valid. ${parsed.message}`)
}

export async function stop(host: Host, id: string): Promise<RunResult> {
  await host.claims.stop(id)
  return interrupt(host, id, ({ life }, owned) => {
    if (life.status !== 'running' && life.status !== 'queued') return []
    return [{ type: owned ? 'run.stopping' : 'run.stopped' }]
  })
}

export async function cancel(host: Host, id: string): Promise<RunResult> {
  // A run that was started a moment ago may not be stored yet.
  if (!(await host.store.find(id))) await host.claims.stop(id)
  return interrupt(host, id, (state, owned) => {
    const { status } = state.life
    if (status === 'cancelled') return owned ? [] : unsettledEffects(state)
    if (status === 'completed') throw new PawlError('run_completed', `Run ${id} has already completed.`)
    return [...(owned ? [] : unsettledEffects(state)), { type: 'run.cancelled' }]
  })
}

function interrupt(host: Host, id: string, recordsFor: (state: RunState, owned: boolean) => RunRecord[]) {
  return withJournal(host, id, async (journal) => {
    const isOwned = () => host.claims.isOwned(id, journal.state.life.owner?.id)
    await journal.write(async (state) => recordsFor(state, await isOwned()))

    await host.claims.stop(id)
    await journal.refresh()

    const claimNow = () => journal.state.life.owner?.claim
    const claim = claimNow()
    for (let polls = 0; claim && polls < RELEASE_POLLS && claimNow() === claim; polls++) {
      if (!(await isOwned())) {
        await journal.write((state) => (claimNow() === claim ? recordsFor(state, false) : []))
        break
      }
      await sleep(RELEASE_POLL_INTERVAL)
      await journal.refresh()
    }
    return settled(host, journal)
  })
}
