import type { Model, Reply } from './types.ts'

const HOLDS_SECRET = 'The arguments hold a credential, so the call did not run. Tools are given their own.'

/** A model that may piece a secret together, or be told one by its server, and whose replies hold none. */
export function discreet(model: Model, redact: (text: string) => string): Model {
  return { name: model.name, ask: (...asked) => model.ask(...asked).then((reply) => hideIn(reply, redact)) }
}

function hideIn(reply: Reply, redact: (text: string) => string): Reply {
  for (const [index, part] of reply.content.entries()) {
    if (part.type === 'tool-call') {
      const json = JSON.stringify(part.input)
      const hidden = redact(json)
      if (hidden === json) continue
      // With a gap where the secret was, it would do something that nobody asked for.
      reply.rejected = { [part.toolCallId]: HOLDS_SECRET, ...reply.rejected }
      part.input = { rejected: hidden }
    } else if (part.type === 'text') part.text = redact(part.text)
    else if (part.type === 'reasoning') {
      const text = redact(part.text)
      // Its signature would no longer fit, and a provider refuses that.
      if (text !== part.text) reply.content[index] = { type: 'reasoning', text }
    }
  }
  return reply
}
