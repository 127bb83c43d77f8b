import { createParser } from 'eventsource-parser'
import { useEffect, useState } from 'preact/hooks'
import type { StreamedEvent } from '../../src/server/live.ts'
import { request } from '../lib/api.ts'
import { pause } from '../lib/data.ts'
import { address } from '../lib/place.ts'

/** What a trace is saying or waiting for, which is not yet in the journal. */
export interface Draft {
  text?: string
  reasoning?: string
  notice?: string
}

export interface Live {
  /** The last event heard. */
  seq: number
  drafts: Record<string, Draft>
}

const RECONNECT = 700

/** Follows a run from the event `after`, once that is known. */
export function useStream(id: string, after: number | undefined, hear: (event: StreamedEvent) => void): void {
  const shown = useShown()
  useEffect(() => {
    if (after === undefined || !shown) return
    const controller = new AbortController()
    follow(id, after, controller.signal, hear)
    return () => controller.abort()
  }, [id, shown, after === undefined])
}

/** A browser opens only six connections to a server, so a hidden tab gives its own up. */
function useShown(): boolean {
  const [shown, setShown] = useState(!document.hidden)
  useEffect(() => {
    const update = () => setShown(!document.hidden)
    document.addEventListener('visibilitychange', update)
    return () => document.removeEventListener('visibilitychange', update)
  }, [])
  return shown
}

/** An EventSource can't send the token, so this reads the stream itself. */
async function follow(id: string, after: number, signal: AbortSignal, hear: (event: StreamedEvent) => void) {
  for (; !signal.aborted; await pause(RECONNECT)) {
    const parser = createParser({
      onEvent({ data }) {
        const event: StreamedEvent = JSON.parse(data)
        if ('seq' in event) after = event.seq
        hear(event)
      },
    })
    try {
      const { body } = await request(address(['runs', id, 'events'], { after }), { signal })
      await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: parser.feed }))
    } catch {
      // The views tell of a server that is away. This only has to try again.
    }
  }
}

export function heard({ seq, drafts }: Live, event: StreamedEvent): Live {
  if ('seq' in event) {
    const replied = event.type === 'model.replied' || event.type === 'model.discarded'
    const rest = Object.entries(drafts).filter(([trace]) => !replied || trace !== event.trace)
    return { seq: event.seq, drafts: event.type.startsWith('run.') ? {} : Object.fromEntries(rest) }
  }
  return { seq, drafts: { ...drafts, [event.trace]: draftAfter(drafts[event.trace] ?? {}, event) } }
}

function draftAfter({ text, reasoning }: Draft, event: Exclude<StreamedEvent, { seq: number }>): Draft {
  switch (event.type) {
    case 'text.delta':
      return { reasoning, text: (text ?? '').slice(0, event.offset) + event.text }
    case 'reasoning.delta':
      return { text, reasoning: (reasoning ?? '').slice(0, event.offset) + event.text }
    case 'model.retrying':
      return { notice: `Trying the model again. ${event.message}` }
    case 'effect.awaited':
      return { notice: `${event.name} may still land, until ${new Date(event.until).toLocaleTimeString()}.` }
  }
}
