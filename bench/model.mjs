// Node loads its streams on first use. A provider's package does that as it is imported, and so does this.
new ReadableStream()

const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } }
const reasonOf = (unified) => ({ unified, raw: unified })

/**
 * The least that an AI SDK model can do, streaming or not. `answer` maps a prompt to a final text, or to
 * a list of `[tool, input]`.
 */
export function bareModel(answer, specificationVersion = 'v3') {
  let ids = 0
  const callOf = ([toolName, input]) => ({
    type: 'tool-call',
    toolCallId: `call_${ids++}`,
    toolName,
    input: JSON.stringify(input),
  })

  function reply(prompt) {
    const turn = answer(prompt)
    return typeof turn === 'string'
      ? { content: [{ type: 'text', text: turn }], finishReason: reasonOf('stop'), usage, warnings: [] }
      : { content: turn.map(callOf), finishReason: reasonOf('tool-calls'), usage, warnings: [] }
  }

  function stream({ content, finishReason }, controller) {
    for (const part of content) {
      if (part.type === 'text') {
        controller.enqueue({ type: 'text-start', id: 'text' })
        controller.enqueue({ type: 'text-delta', id: 'text', delta: part.text })
        controller.enqueue({ type: 'text-end', id: 'text' })
      } else controller.enqueue(part)
    }
    controller.enqueue({ type: 'finish', finishReason, usage })
    controller.close()
  }

  return {
    specificationVersion,
    provider: 'bench',
    modelId: 'bare',
    supportedUrls: {},
    doGenerate: async ({ prompt }) => reply(prompt),
    doStream: async ({ prompt }) => ({
      stream: new ReadableStream({ start: (controller) => stream(reply(prompt), controller) }),
    }),
  }
}
