import type { Message } from './messages.ts'

/** An image or a document as it is journaled. */
export type Attachment = {
  mediaType: string
  /** In base64. */
  data: string
  name?: string
}

/** An image or a document as an app gives it. A string is base64. */
export type FileInput = Omit<Attachment, 'data'> & { data: Uint8Array | string }

export type UserPart = Extract<Message, { role: 'user' }>['content'][number]

const MB = 1024 * 1024

/**
 * What the major providers all take, with the most base64 that the strictest does. Anything else would be
 * refused in every later request of the trace.
 */
const SHOWN = new Map([
  ['image/png', 5 * MB],
  ['image/jpeg', 5 * MB],
  ['image/gif', 5 * MB],
  ['image/webp', 5 * MB],
  ['application/pdf', 20 * MB],
])

export function attachmentOf({ mediaType, data, name }: FileInput): Attachment {
  const bytes = typeof data === 'string' ? Buffer.from(data, 'base64') : Buffer.from(data)
  return { mediaType: mediaType.toLowerCase(), data: bytes.toString('base64'), ...(name && { name }) }
}

/** The content of a file that a model should read as words. */
export function textIn({ mediaType, data }: Attachment): string | undefined {
  if (!/^text\/|^application\/(.+\+)?(json|xml|yaml)\b/.test(mediaType)) return undefined
  return new TextDecoder().decode(Buffer.from(data, 'base64'))
}

export function whyNotShown({ mediaType, data }: Attachment): string | undefined {
  const limit = SHOWN.get(mediaType)
  if (!limit) return `Models take text and ${[...SHOWN.keys()].join(', ')}, but not ${mediaType}.`
  return data.length > limit
    ? `It is over the limit of ${(limit * 0.75) / MB} MB for ${mediaType}.`
    : undefined
}

export const labelOf = ({ name, mediaType }: Omit<Attachment, 'data'>) =>
  name ? `${name} (${mediaType})` : mediaType

/** A file as a model is shown it. */
export function partsOf(file: Attachment): UserPart[] {
  const { mediaType, data, name } = file
  const text = textIn(file)
  const label: UserPart = { type: 'text', text: `\n\nFile ${labelOf(file)}:\n${text ?? ''}` }
  return text === undefined
    ? [label, { type: 'file', mediaType, data, ...(name && { filename: name }) }]
    : [label]
}

/** For a model that takes only text. */
export function withoutFiles(message: Message): Message {
  if (message.role !== 'user' || !message.content.some(({ type }) => type === 'file')) return message
  const note: UserPart = { type: 'text', text: '(Not shown, since you take only text.)' }
  return { ...message, content: message.content.map((part) => (part.type === 'file' ? note : part)) }
}
