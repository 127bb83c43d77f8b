import type { Tool } from '@ai-sdk/provider-utils'
import { withFiles } from '../core/rich-result.ts'
import type { EffectContext } from './definition.ts'

/** Our own keys may be spread beside the AI SDK's: `{ ...sdkTool, effect: 'read' }`. */
const OURS = ['effect', 'timeout', 'approval', 'approvalTimeout', 'lookup', 'simulate', 'artifact']

/** An AI SDK tool as a tool definition. Anything else passes through. */
export function fromAiSdk(value: unknown): unknown {
  if (typeof value !== 'object' || !value || !('inputSchema' in value && 'execute' in value)) return value
  const sdk = value as Tool
  const { needsApproval } = sdk
  return {
    description: sdk.description,
    input: sdk.inputSchema,
    approval:
      typeof needsApproval === 'function'
        ? (input: unknown) => needsApproval(input, { toolCallId: '', messages: [] })
        : needsApproval,
    async run(input: unknown, context: EffectContext) {
      const { executeTool } = await import('@ai-sdk/provider-utils')
      const toolCallId = context.operationId
      const options = {
        toolCallId,
        messages: [],
        get abortSignal() {
          return context.signal
        },
      }
      let output: unknown
      for await (const part of executeTool({ execute: sdk.execute as never, input, options }))
        output = part.output
      if (!sdk.toModelOutput) return output
      const shown = await sdk.toModelOutput({ toolCallId, input, output })
      if (shown.type !== 'content') return 'value' in shown ? shown.value : shown
      const files = shown.value.filter((part) => 'data' in part)
      const rest = shown.value.filter((part) => !('data' in part))
      return withFiles(
        rest.map((part) => ('text' in part ? part.text : JSON.stringify(part))).join('\n'),
        files,
      )
    },
    ...Object.fromEntries(Object.entries(value).filter(([key]) => OURS.includes(key))),
  }
}
