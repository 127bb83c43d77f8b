import * as z from 'zod'
import { once } from '../core/once.ts'
import { receiptOf } from '../runner/results.ts'
import { protocolTool } from './protocol-tool.ts'

const notes = () => z.array(z.string()).optional()

const input = once(() =>
  z.object({
    expected_revision: z.number().describe('0 the first time, and then the revision that you last saved'),
    phase: z.string().describe('Where the work stands, in a word or two'),
    questions: notes(),
    blockers: notes(),
    findings: notes(),
    hypotheses: notes(),
    work_items: z.array(z.object({ title: z.string(), done: z.boolean().optional() })).optional(),
    rationale: z.string().optional(),
  }),
)

/** The journal's guard checks the revision, so no path can append a stale one. */
export const updateTaskProgress = protocolTool({
  name: 'update_task_progress',
  description: 'Save where your task stands. Send the whole picture each time: it replaces the last one.',
  kind: 'ordered',
  input,
  allowed: (role) => role.progress,
  run({ expected_revision, ...snapshot }, { session, trace, call }) {
    const revision = expected_revision + 1
    return session.append(
      { type: 'progress.revised', trace: trace.id, progress: { revision, ...snapshot } },
      receiptOf(call, { ok: true, value: `Saved as revision ${revision}. Now go on with your task.` }),
    )
  },
})
