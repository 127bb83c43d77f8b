import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { textIn } from '../rollout/dsh.ts'

/** What the user last asked for. */
export function taskOf(events: readonly SessionEvent[]): string {
  const asked = events.findLast((event) => event.type === 'user/message' && event.data.source.kind === 'user')
  return asked?.type === 'user/message' ? textIn(asked.data.content) : ''
}

/**
 * The log up to the model's reply in the step that holds `position`, closed as dsh wants a seed to be.
 * Empty if the model had said nothing before that step.
 */
export function seedBefore(events: readonly SessionEvent[], position: number): SessionEvent[] {
  const start = events.findLast((event) => event.seq < position && event.type === 'step/start')
  if (start?.type !== 'step/start') return []
  const reply = events.find((event) => event.seq > start.seq && /^(assistant\/|step\/end)/.test(event.type))
  const seed = events.slice(0, reply?.seq)
  if (!seed.some((event) => event.type === 'assistant/message')) return []
  const { time, data } = start
  return [
    ...seed,
    { type: 'step/end', seq: seed.length, time, data },
    {
      type: 'turn/end',
      seq: seed.length + 1,
      time,
      data: { turn: data.turn, reason: { kind: 'completed' } },
    },
  ]
}

/** Points every mention of a workspace at its copy, so that the agent carries on there. */
export function relocate<T>(value: T, from: string, to: string): T {
  const path = new RegExp(`(?<![\\w./-])${from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}(?![\\w-]|\\.\\w)`, 'g')
  return JSON.parse(JSON.stringify(value), (_, each) =>
    typeof each === 'string' ? each.replace(path, () => to) : each,
  )
}
