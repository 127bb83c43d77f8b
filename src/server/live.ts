import type { LiveEvent, RunEvent } from '../events/run-event.ts'

type Delta = Extract<LiveEvent, { text: string }>
type Notice = Extract<LiveEvent, { type: 'model.retrying' | 'effect.awaited' }>

/** `offset` is where the text belongs in the reply, so a client that connects again can repeat nothing. */
export type StreamedEvent = RunEvent | Notice | (Delta & { offset: number })

/** What a trace has said of a reply that is not yet stored. */
interface Draft {
  notice?: Notice
  texts: Map<Delta['type'], Delta>
}

/** One copy of a run's unstored text serves every client, so a stalled one makes nothing pile up. */
export interface LiveRun {
  /** The last stored event that was heard. */
  seq: number
  drafts: Map<string, Draft>
}

export function hear(run: LiveRun, event: RunEvent | LiveEvent): void {
  if ('seq' in event) {
    run.seq = event.seq
    if (event.type === 'model.replied' || event.type === 'model.discarded') run.drafts.delete(event.trace)
  } else if ('text' in event) {
    const draft: Draft = run.drafts.get(event.trace) ?? { texts: new Map() }
    draft.texts.set(event.type, { ...event, text: (draft.texts.get(event.type)?.text ?? '') + event.text })
    run.drafts.set(event.trace, draft)
  } else if (event.type === 'model.retrying' || event.type === 'effect.awaited')
    run.drafts.set(event.trace, { notice: event, texts: new Map() })
}

/** For one client: each call gives what it has not yet had of a run's drafts. */
export function draftReader(): (run: LiveRun) => StreamedEvent[] {
  const sent = new WeakMap<Draft, Map<Delta['type'], number>>()
  return ({ drafts }) =>
    [...drafts.values()].flatMap((draft) => {
      const events: StreamedEvent[] = draft.notice && !sent.has(draft) ? [draft.notice] : []
      const offsets = sent.get(draft) ?? new Map()
      for (const [type, delta] of draft.texts) {
        const offset = offsets.get(type) ?? 0
        if (delta.text.length > offset) events.push({ ...delta, text: delta.text.slice(offset), offset })
        offsets.set(type, delta.text.length)
      }
      sent.set(draft, offsets)
      return events
    })
}
