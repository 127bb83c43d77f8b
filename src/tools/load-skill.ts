import * as z from 'zod'
import { overlayOf } from '../application/overlay.ts'
import { once } from '../core/once.ts'
import { receiptOf } from '../runner/results.ts'
import { lookUp } from './handles.ts'
import { protocolTool } from './protocol-tool.ts'

const input = once(() => z.object({ name: z.string() }))

export const loadSkill = protocolTool({
  name: 'load_skill',
  description: 'Read one of the skills that your instructions list.',
  kind: 'read',
  input,
  allowed: (_, state) => overlayOf(state).skills.length > 0,
  run({ name }, { session, call }) {
    const skills = new Map(overlayOf(session.state).skills.map((skill) => [skill.name.toLowerCase(), skill]))
    return session.append(
      receiptOf(call, {
        ok: true,
        value: lookUp(name, { what: 'skill', all: skills, allows: () => true }).body,
      }),
    )
  },
})
