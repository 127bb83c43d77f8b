import * as z from 'zod'
import { once } from '../core/once.ts'
import { protocolTool } from './protocol-tool.ts'

const input = once(() => z.object({ question: z.string().min(1) }))

export const askHuman = protocolTool({
  name: 'ask_human',
  description: 'Ask a person a question that you cannot answer yourself, and wait for the answer.',
  kind: 'read',
  input,
  allowed: (role) => role.askHuman,
  run: ({ question }, { session, call }) =>
    session.append({ type: 'pending.opened', operation: call.id, kind: 'question', reason: question }),
})
