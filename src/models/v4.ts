import type { LanguageModelV3File } from '@ai-sdk/provider'
import type { Message } from '../core/messages.ts'

// V4 differs from V3, in which history is kept, only in how it spells files, and in two added kinds of
// reply part, `custom` and `reasoning-file`, which history carries as they are.

type V4FileData = { type: 'data'; data: string | Uint8Array } | { type: 'url'; url: URL }

/** A streamed file's data, of either version, as the base64 text or the address that history holds. */
export function fileText(data: LanguageModelV3File['data'] | V4FileData): string {
  if (typeof data === 'string') return data
  if (data instanceof Uint8Array) return Buffer.from(data).toString('base64')
  return data.type === 'url' ? data.url.href : fileText(data.data)
}

/**
 * Returns a function that converts a prompt to V4. It remembers where a history holds files, and so
 * reads only the messages added since the last prompt of that history.
 */
export function v4Prompts(): (prompt: Message[]) => Message[] {
  const ends = new WeakMap<Message, { index: number; files: number[] }>()
  return (prompt) => {
    const files: number[] = []
    for (let index = prompt.length - 1; index >= 0; index--) {
      const message = prompt[index] as Message
      const known = ends.get(message)
      if (known?.index === index) {
        files.push(...known.files)
        break
      }
      if (toV4(message) !== message) files.push(index)
    }
    const last = prompt.at(-1)
    if (last) ends.set(last, { index: prompt.length - 1, files })
    if (!files.length) return prompt
    const converted = prompt.slice()
    for (const index of files) converted[index] = toV4(prompt[index] as Message)
    return converted
  }
}

function toV4(message: Message): Message {
  if (message.role === 'system') return message
  const content = message.content.map(partToV4)
  const same = content.every((part, index) => part === message.content[index])
  return same ? message : ({ ...message, content } as Message)
}

function partToV4(part: Exclude<Message['content'], string>[number]): object {
  if ('data' in part) return { ...part, data: fileData(part.data) }
  if (part.type !== 'tool-result' || part.output.type !== 'content') return part
  const value = part.output.value.map((item) => {
    if (item.type === 'text' || item.type === 'custom') return item
    const mediaType = item.type.startsWith('image') ? 'image' : 'application'
    if ('data' in item) return { ...item, type: 'file', data: fileData(item.data) }
    if ('url' in item) {
      const { url, ...rest } = item
      return { mediaType, ...rest, type: 'file', data: fileData(new URL(url)) }
    }
    const { fileId, ...rest } = item
    return { mediaType, ...rest, type: 'file', data: { type: 'reference', reference: fileId } }
  })
  return { ...part, output: { ...part.output, value } }
}

/** Base64 has no colon, so text that opens with a scheme is an address. */
function fileData(data: string | Uint8Array | URL): V4FileData {
  if (data instanceof URL) return { type: 'url', url: data }
  return typeof data === 'string' && /^\w{2,8}:/.test(data) ? fileData(new URL(data)) : { type: 'data', data }
}
