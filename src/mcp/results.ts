import type { CallToolResult } from '@modelcontextprotocol/client'
import { PawlError } from '../core/errors.ts'
import type { FileInput } from '../core/files.ts'
import { MAX_BYTES } from '../core/json.ts'
import { withFiles } from '../core/rich-result.ts'

/** A result of the largest size, twice over as servers send it, in text and in structured form. */
export const LONGEST_MESSAGE = 2.5 * MAX_BYTES['tool result']
export const TOO_LONG = `Its tool result is over the limit of ${MAX_BYTES['tool result'] / 2 ** 20} MB.`

type Block = CallToolResult['content'][number]

/** A server's result as a tool of the app's own would give it. */
export function resultOf({ content = [], structuredContent, isError }: CallToolResult): unknown {
  const parts = content.map(partOf)
  const text = parts.filter((part) => typeof part === 'string').join('\n')
  if (isError)
    throw new PawlError('tool_failed', text || JSON.stringify(structuredContent ?? 'No reason given.'))
  // The text is what a server means a model to read, and usually repeats the structured content.
  const value = text || (structuredContent ?? '')
  const files = parts.filter((part) => typeof part !== 'string')
  return files.length ? withFiles(value, files) : value
}

function partOf(block: Block): string | FileInput {
  switch (block.type) {
    case 'text':
      return block.text
    case 'image':
    case 'audio':
      return { mediaType: block.mimeType, data: block.data }
    case 'resource_link':
      return [`${block.name}: ${block.uri}`, block.description].filter(Boolean).join(' - ')
    case 'resource': {
      const { resource } = block
      if ('text' in resource) return resource.text
      const { uri: name, mimeType: mediaType = 'application/octet-stream', blob: data } = resource
      return { name, mediaType, data }
    }
  }
}
