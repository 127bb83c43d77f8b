import * as z from 'zod'
import type { Json } from '../core/json.ts'
import { move, moving } from './move.ts'
import { route } from './route.ts'
import { by, inRun } from './schemas.ts'

const json = z.unknown() as z.ZodType<Json>
const deciding = { ...moving, path: { ...inRun, pending: z.string() } }

export const decisionRoutes = [
  route({
    ...deciding,
    name: 'approve',
    at: 'POST /runs/:id/pending/:pending/approve',
    summary: 'Approve a call. `input` replaces its arguments.',
    body: { input: json.optional(), by },
    handle: move(({ id, pending, input, by }, { runtime, driver }) =>
      runtime.approve(id, pending, { input, by }).then(driver.release),
    ),
  }),
  route({
    ...deciding,
    name: 'deny',
    at: 'POST /runs/:id/pending/:pending/deny',
    summary: 'Deny a call. The agent is told the reason.',
    body: { reason: z.string().optional(), by },
    handle: move(({ id, pending, reason, by }, { runtime, driver }) =>
      runtime.deny(id, pending, { reason, by }).then(driver.release),
    ),
  }),
  route({
    ...deciding,
    name: 'answer',
    at: 'POST /runs/:id/pending/:pending/answer',
    summary: "Answer an agent's question.",
    body: { answer: z.string(), by },
    handle: move(({ id, pending, answer, by }, { runtime, driver }) =>
      runtime.answer(id, pending, answer, { by }).then(driver.release),
    ),
  }),
  route({
    ...deciding,
    name: 'settle',
    at: 'POST /runs/:id/pending/:pending/settle',
    summary: 'Say what came of an effect whose outcome is unknown. One that was not done is then performed.',
    body: { done: z.boolean(), result: json.optional(), by },
    handle: move(({ id, pending, done, result, by }, { runtime, driver }) =>
      runtime.settle(id, pending, { done, result, by }).then(driver.release),
    ),
  }),
]
