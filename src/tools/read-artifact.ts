import * as z from 'zod'
import { readArtifact } from '../candidates/bodies.ts'
import { once } from '../core/once.ts'
import { receiptOf } from '../runner/results.ts'
import { resultRoom } from '../runner/window.ts'
import { artifactsInView, lookUp } from './handles.ts'
import { protocolTool } from './protocol-tool.ts'

const PAGE = 8000

const input = once(() =>
  z.object({
    artifact: z.string().describe('Its handle, such as a1'),
    offset: z.number().min(0).optional().describe('The character to start from'),
    find: z.string().optional().describe('Start just before the next place where this text occurs'),
  }),
)

export const readArtifactTool = protocolTool({
  name: 'read_artifact',
  description: 'Read part of a result that was too large to show whole.',
  kind: 'read',
  input,
  allowed: (role, state) => state.clipped || role.delegates.length > 0,
  async run({ artifact, offset = 0, find }, { session, trace, call }) {
    const ref = lookUp(artifact, artifactsInView(session.state, trace), trace)
    const text = await readArtifact(session, ref)
    const value = pageOf(text, Math.min(PAGE, resultRoom(session.state, trace)), Math.floor(offset), find)
    return session.append(receiptOf(call, { ok: true, value }))
  },
})

function pageOf(text: string, size: number, offset: number, find?: string): string {
  const found = find ? text.indexOf(find, offset) : offset
  if (found < 0) return `That text does not occur from offset ${offset} on.`
  // Never cut between the halves of a surrogate pair: providers refuse a lone one.
  const whole = (index: number) => (/[\udc00-\udfff]/.test(text[index] ?? '') ? index - 1 : index)
  const start = whole(Math.min(Math.max(offset, found - Math.ceil(size / 40)), text.length))
  const end = whole(Math.min(start + size, text.length))
  const rest = end < text.length ? `Go on from offset ${end}.` : 'This is the end.'
  return `Characters ${start} to ${end} of ${text.length}. ${rest}\n${text.slice(start, end)}`
}
