import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import { hashOf } from '../../../../src/core/hash.ts'
import { textIn } from '../rollout/dsh.ts'
import { LOCAL_TOOLS } from '../rollout/sandbox.ts'
import { parseLine } from '../store/lines.ts'

interface RecordedCall {
  name: string
  inputHash: string
  text: string
  failed: boolean
}

/** What the calls among these events gave. A probe has a folder of its own, so calls on files are left out. */
export function recordedCalls(events: readonly SessionEvent[]): RecordedCall[] {
  const calls = new Map(events.flatMap(({ type, seq, data }) => (type === 'tool/call' ? [[seq, data]] : [])))
  return events.flatMap((event) => {
    if (event.type !== 'tool/result') return []
    // Not by its id, which a provider may use again, and which compaction repeats on a shortened result.
    const call = calls.get(event.sourceEventSeqs?.[0] ?? -1)
    if (!call || LOCAL_TOOLS.includes(call.name)) return []
    const [result] = event.data.message.content
    const inputHash = hashOf(parseLine(call.arguments || '{}'))
    return { name: call.name, inputHash, text: textIn(result.content), failed: !!result.isError }
  })
}

/**
 * Shadows each recorded tool for one agent. A call with the same arguments gets the recorded result, once for
 * each time that it was recorded. Any other goes to `otherwise`.
 */
export function replay(
  scope: Context,
  agent: Agent,
  recording: RecordedCall[],
  otherwise: (tool: string) => void,
) {
  const unplayed = new Set(recording)
  for (const name of new Set(recording.map((call) => call.name))) {
    const tool = scope.tools.get(name, agent)
    if (!tool) continue
    scope.tools.register({
      name,
      description: tool.description,
      parameters: tool.parameters,
      output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text: String(text) }] },
      async execute(input) {
        const call = [...unplayed].find((each) => each.name === name && each.inputHash === hashOf(input))
        if (!call) {
          otherwise(name)
          throw new Error(`${name} is not available here`)
        }
        unplayed.delete(call)
        // dsh puts its prefix before the message again.
        if (call.failed) throw new Error(call.text.replace(/^Error: /, ''))
        return call.text
      },
    })
  }
}
