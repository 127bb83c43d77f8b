import type { Message } from '../../src/core/messages.ts'
import type { SentRequest } from '../../src/inspect/request.ts'
import { plural } from '../lib/format.ts'
import { Block } from '../ui/block.tsx'
import { Fold } from '../ui/fold.tsx'

/** Of a longer history, the middle is folded away. */
const [FIRST, LAST] = [2, 20]

export function Request({ request: { prompt, tools, settings } }: { request: SentRequest }) {
  const middle = prompt.slice(FIRST, -LAST)
  return (
    <>
      <Messages messages={prompt.slice(0, FIRST)} />
      {middle.length > 0 && (
        <Fold title={plural(middle.length, 'earlier message')} body={() => <Messages messages={middle} />} />
      )}
      <Messages messages={prompt.slice(FIRST + middle.length)} />
      <div class="folds">
        {tools && (
          <Fold
            title={plural(tools.length, 'tool')}
            note={tools.map(({ name }) => name).join(', ')}
            body={() => <Block value={tools} />}
          />
        )}
        <Fold title="All of it, as JSON" body={() => <Block value={{ prompt, tools, settings }} />} />
      </div>
    </>
  )
}

function Messages({ messages }: { messages: Message[] }) {
  return messages.map(({ role, content }, index) => (
    <div key={index} class="message">
      <span class="label">{role}</span>
      <Parts content={content} />
    </div>
  ))
}

export function Parts({ content }: { content: Message['content'] }) {
  if (typeof content === 'string') return <Block value={content} />
  return (
    <div class="stack close">
      {content.map((part, index) => {
        const [caption, value] = captioned(part)
        return (
          <div key={index}>
            {caption && <small class="muted">{caption}</small>}
            <Block value={value} />
          </div>
        )
      })}
    </div>
  )
}

function captioned(part: Exclude<Message['content'], string>[number]): [caption: string, value: unknown] {
  switch (part.type) {
    case 'text':
      return ['', part.text]
    case 'reasoning':
      return ['Reasoning', part.text]
    case 'tool-call':
      return [`Call to ${part.toolName}`, part.input]
    case 'tool-result':
      return [`Result of ${part.toolName}`, 'value' in part.output ? part.output.value : part.output]
    case 'file':
      return ['File', `${part.filename ?? 'Unnamed'} (${part.mediaType})`]
    default:
      return [part.type, part]
  }
}
