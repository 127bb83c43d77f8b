import * as z from 'zod'
import { readCandidate } from '../candidates/bodies.ts'
import { draftCandidate, reportOf } from '../candidates/reports.ts'
import { openDrafts } from '../core/drafts.ts'
import { PawlError } from '../core/errors.ts'
import { once } from '../core/once.ts'
import type { CandidateRef } from '../core/protocol.ts'
import { type Candidate, type RunState, type Trace, traceIn } from '../core/state.ts'
import { receiptOf } from '../runner/results.ts'
import { artifactsInView, lookUp, type Nameable } from './handles.ts'
import { protocolTool, type Use } from './protocol-tool.ts'

/** A trace may fork its own candidates, and those of the children that it has accepted. */
function forkable(state: RunState, trace: Trace): Nameable<Candidate> {
  const isAccepted = ({ parent, review }: Trace) => parent === trace.id && review?.decision === 'accept'
  const allows = ({ ref }: Candidate) => ref.owner === trace.id || isAccepted(traceIn(state, ref.owner))
  return { what: 'draft', all: state.candidates, allows }
}

async function submit({ session, trace, call }: Use, text: string, parent?: CandidateRef) {
  const submitted = await draftCandidate(session, trace, { id: call.id, text }, parent)
  const value = `Saved as ${submitted.ref.handle}. When your drafts are ready, call submit_task_report.`
  return session.append(submitted, receiptOf(call, { ok: true, value }))
}

const submitInput = once(() =>
  z.object({ content: z.string().min(1).describe('The whole text of the draft') }),
)

export const submitCandidate = protocolTool({
  name: 'submit_candidate',
  description: 'Save one draft of your result. You may save several.',
  kind: 'ordered',
  input: submitInput,
  allowed: (role) => role.drafts,
  run: ({ content }, use) => submit(use, content),
})

const forkInput = once(() =>
  z.object({
    from: z.string().describe('The handle of the draft, such as c1'),
    content: z.string().min(1).optional().describe('The whole new text. Leave it out to copy the draft'),
  }),
)

export const forkCandidate = protocolTool({
  name: 'fork_candidate',
  description: 'Save a new version of a draft, to repair or improve it.',
  kind: 'ordered',
  input: forkInput,
  allowed: (role) => role.drafts,
  async run({ from, content }, use) {
    const parent = lookUp(from, forkable(use.session.state, use.trace), use.trace).ref
    return submit(use, content ?? (await readCandidate(use.session, parent)), parent)
  },
})

const reportInput = once(() =>
  z.object({
    selected: z.string().describe('The handle of the draft that is your result, such as c1'),
    summary: z.string().optional(),
    candidates: z.array(z.string()).optional().describe('Handles of other drafts to have checked'),
    artifacts: z
      .array(z.string())
      .optional()
      .describe('Handles such as a1. Leave it out to cite all of yours'),
  }),
)

export const submitTaskReport = protocolTool({
  name: 'submit_task_report',
  description: 'Finish your task with a draft that you have saved. It is then checked.',
  kind: 'ordered',
  input: reportInput,
  allowed: (role) => role.drafts,
  run({ selected, summary = '', candidates = [], artifacts }, { session, trace, call }) {
    const { state } = session
    const open = new Set(openDrafts(state, trace))
    if (open.size === 0) {
      throw new PawlError('unknown_handle', 'You have no saved draft to report.', {
        hint: 'First call submit_candidate with its text.',
      })
    }
    const drafts = {
      what: 'saved draft',
      all: state.candidates,
      allows: (it: Candidate) => open.has(it.ref.handle),
    }
    const inView = artifactsInView(state, trace)
    const draft = (handle: string) => lookUp(handle, drafts, trace).ref
    const cite = (handle: string) => lookUp(handle, inView, trace)
    const chosen = draft(selected)
    const report = reportOf(state, trace, {
      summary,
      selected: chosen.handle,
      candidates: [...new Set([...candidates.map(draft), chosen])],
      // Models send an empty list for a field that they mean to leave out.
      artifacts: artifacts?.length ? [...new Set(artifacts.map(cite))] : undefined,
    })
    return session.append(report, receiptOf(call, { ok: true, value: 'Submitted.' }))
  },
})
