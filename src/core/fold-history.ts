import { BYTES_PER_TOKEN } from './estimate.ts'
import { type Attachment, partsOf, type UserPart } from './files.ts'
import { clip, textOf } from './json.ts'
import type { Message } from './messages.ts'
import { ROOT } from './protocol.ts'
import type { RecordOf } from './records.ts'
import {
  type Call,
  candidateIn,
  type RunState,
  roleOf,
  type Trace,
  traceIn,
  unreviewedChildren,
} from './state.ts'
import { contractText, recapText } from './wording.ts'

/** A child is told this much of the root objective, which may be as long as a book. */
const ROOT_OBJECTIVE_IN_VIEW = 2000
const PERFORMED_IN_VIEW = 100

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

export function notePerformed({ performed }: Trace, { name, input }: Call): void {
  if (performed.push({ name, input }) > PERFORMED_IN_VIEW) performed.shift()
}

/** The latest of them that fit in a tenth of the window. */
function performedLines(state: RunState, trace: Trace): string[] {
  let room = ((trace.window ?? roleOf(state, trace).context?.window ?? 0) * BYTES_PER_TOKEN) / 10
  const lines = trace.performed.map(({ name, input }) => `${name} ${clip(textOf(input), 200)}`)
  const overflowing = lines.findLastIndex((line) => {
    room -= Buffer.byteLength(line)
    return room < 0
  })
  return lines.slice(overflowing + 1)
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
  const [performed, unreviewed] = [performedLines(state, trace), unreviewedChildren(state, trace)]
  tell(trace, recapText(summary, trace.progress.at(-1), { performed, drafts, unreviewed }))
  trace.messages = trace.messages.concat(recent)
}
