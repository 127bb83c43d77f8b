import * as z from 'zod'
import { readCandidate } from '../candidates/bodies.ts'
import { draftCandidate, reportOf } from '../candidates/reports.ts'
import { openDrafts } from '../core/drafts.ts'
import { PawlError } from '../core/errors.ts'
import type { CandidateRef } from '../core/protocol.ts'
import { candidateIn, type RunState, type Trace, traceIn } from '../core/state.ts'
import { receiptOf } from '../runner/results.ts'
import { artifactsInView, lookUp } from './handles.ts'
import { protocolTool, type Use } from './protocol-tool.ts'

const byHandle = (state: RunState, handles: string[]) =>
  new Map(handles.map((handle) => [handle, candidateIn(state, handle).ref]))

/** A trace may fork its own candidates, and those of the children that it has accepted. */
function forkable(state: RunState, trace: Trace): Map<string, CandidateRef> {
  const accepted = trace.children
    .map((id) => traceIn(state, id))
    .filter(({ review }) => review?.decision === 'accept')
  return byHandle(state, [...accepted.flatMap((child) => child.candidates), ...trace.candidates])
}

async function submit({ session, trace, call }: Use, text: string, parent?: CandidateRef) {
  const submitted = await draftCandidate(session, trace, { id: call.id, text }, parent)
  const value = `Saved as ${submitted.ref.handle}. When your drafts are ready, call submit_task_report.`
  return session.append(submitted, receiptOf(call, { ok: true, value }))
}

const submitInput = z.object({ content: z.string().min(1).describe('The whole text of the draft') })

export const submitCandidate = protocolTool({
  name: 'submit_candidate',
  description: 'Save one draft of your result. You may save several.',
  kind: 'ordered',
  input: () => submitInput,
  allowed: (role) => role.drafts,
  run: ({ content }, use) => submit(use, content),
})

const forkInput = z.object({
  from: z.string().describe('The handle of the draft, such as c1'),
  content: z.string().min(1).optional().describe('The whole new text. Leave it out to copy the draft'),
})

export const forkCandidate = protocolTool({
  name: 'fork_candidate',
  description: 'Save a new version of a draft, to repair or improve it.',
  kind: 'ordered',
  input: () => forkInput,
  allowed: (role) => role.drafts,
  async run({ from, content }, use) {
    const parent = lookUp('draft', from, forkable(use.session.state, use.trace), use.trace)
    return submit(use, content ?? (await readCandidate(use.session, parent)), parent)
  },
})

const reportInput = z.object({
  selected: z.string().describe('The handle of the draft that is your result, such as c1'),
  summary: z.string().optional(),
  candidates: z.array(z.string()).optional().describe('Handles of other drafts to have checked'),
  artifacts: z.array(z.string()).optional().describe('Handles such as a1. Leave it out to cite all of yours'),
})

export const submitTaskReport = protocolTool({
  name: 'submit_task_report',
  description: 'Finish your task with a draft that you have saved. It is then checked.',
  kind: 'ordered',
  input: () => reportInput,
  allowed: (role) => role.drafts,
  run({ selected, summary = '', candidates = [], artifacts }, { session, trace, call }) {
    const drafts = byHandle(session.state, openDrafts(session.state, trace))
    if (drafts.size === 0) {
      throw new PawlError('unknown_handle', 'You have no saved draft to report.', {
        hint: 'First call submit_candidate with its text.',
      })
    }
    const draft = (handle: string) => lookUp('saved draft', handle, drafts, trace)
    const cite = (handle: string) => lookUp('artifact', handle, artifactsInView(session.state, trace), trace)
    const chosen = draft(selected)
    const report = reportOf(trace, {
      summary,
      selected: chosen.handle,
      candidates: [...new Set([...candidates.map(draft), chosen])],
      // Models send an empty list for a field that they mean to leave out.
      artifacts: artifacts?.length ? [...new Set(artifacts.map(cite))] : undefined,
    })
    return session.append(report, receiptOf(call, { ok: true, value: 'Submitted.' }))
  },
})
