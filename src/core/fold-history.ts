import { type Attachment, partsOf, type UserPart } from './files.ts'
import { clip } from './json.ts'
import type { Message } from './messages.ts'
import { ROOT } from './protocol.ts'
import type { RecordOf } from './records.ts'
import { candidateIn, type RunState, type Trace, traceIn, unreviewedChildren } from './state.ts'
import { contractText, recapText } from './wording.ts'

/** A child is told this much of the root objective, which may be as long as a book. */
const ROOT_OBJECTIVE_IN_VIEW = 2000

/** Many chat templates refuse two user messages in a row, so the second joins the first. */
export function tell({ messages }: Trace, text: string, files: Attachment[] = []): void {
  const last = messages.at(-1)
  const before: UserPart[] = last?.role === 'user' ? last.content : []
  const content = [
    ...before,
    { type: 'text' as const, text: before.length ? `\n\n${text}` : text },
    ...files.flatMap(partsOf),
  ]
  messages.splice(messages.length - Math.sign(before.length), 1, { role: 'user', content })
}

export function tellContract(state: RunState, trace: Trace): void {
  const inView = trace.parent && clip(traceIn(state, ROOT).contract.objective, ROOT_OBJECTIVE_IN_VIEW)
  tell(trace, contractText(trace.contract, inView), trace.contract.files)
}

/** The history starts again from the contract. Only the summary is a model's word; the rest is the state's. */
export function compact(
  state: RunState,
  trace: Trace,
  { kept, summary }: RecordOf<'context.compacted'>,
): void {
  const recent: Message[] = trace.messages.slice(trace.messages.length - kept)
  trace.messages = []
  trace.opening = trace.contract
  trace.summary = summary
  trace.counted = undefined
  tellContract(state, trace)
  if (trace.briefing) tell(trace, trace.briefing)
  const drafts = trace.savedDraft
    ? trace.candidates.map((it) => `${it} (${candidateIn(state, it).state})`)
    : []
  tell(trace, recapText(summary, trace.progress.at(-1), drafts, unreviewedChildren(state, trace)))
  trace.messages = trace.messages.concat(recent)
}
