import { Readable } from 'node:stream'
import type { LiveEvent, RunEvent } from '../events/run-event.ts'
import type { WatchOptions } from './execute.ts'
import type { TypedResult } from './result.ts'

type Events = AsyncIterable<RunEvent | LiveEvent>

/** A run under way. Its events wait in memory until they are read, and leaving the loop does not stop it. */
export interface RunHandle<Output> extends Events {
  id: string
  events: Events
  result: Promise<TypedResult<Output>>
}

export function handleOf<Output>(
  id: string,
  begin: (onEvent: NonNullable<WatchOptions['onEvent']>) => Promise<TypedResult<Output>>,
): RunHandle<Output> {
  const buffer = new Readable({ objectMode: true, read() {} })
  const result = begin((event) => buffer.destroyed || buffer.push(event))
  const end = () => buffer.push(null)
  result.then(end, end)

  async function* iterate() {
    yield* buffer
    // A refusal reaches a caller who only reads the events.
    await result
  }
  const events = iterate()
  return { id, events, result, [Symbol.asyncIterator]: () => events }
}
