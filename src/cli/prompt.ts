import { createInterface } from 'node:readline/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { failureOf, PawlError } from '../core/errors.ts'
import type { Json } from '../core/json.ts'
import type { PendingItem } from '../runtime/result.ts'
import type { ApplicationRuntime } from '../runtime/runtime.ts'
import { jsonFrom, resultFrom } from './input.ts'
import type { Screen } from './screen.ts'
import { asEscapes, escapeUnsafe } from './text.ts'
import { failureLines } from './views/failure.ts'
import { pendingLines } from './views/result.ts'

/** Asks for one line, which starts as `draft`. It rejects if the person leaves. */
type Ask = (question: string, draft?: string) => Promise<string>

interface Sitting {
  runtime: ApplicationRuntime
  run: string
  item: PendingItem
  ask: Ask
}

/** Each gives a result once the item is resolved, and nothing if the person puts it off. */
const DIALOGUES: Record<PendingItem['kind'], (sitting: Sitting) => Promise<unknown>> = {
  approval: ({ runtime, run, item, ask }) =>
    choose(ask, 'Approve?', {
      yes: () => runtime.approve(run, item.id),
      no: async () => runtime.deny(run, item.id, { reason: (await ask('Reason (optional):')) || undefined }),
      ...(item.name !== 'adopt' && {
        async edit() {
          const draft = draftOf(item.input)
          const edited = await ask('Approve with:', draft)
          return runtime.approve(run, item.id, edited === draft ? {} : { input: jsonFrom('That', edited) })
        },
      }),
    }),

  async question({ runtime, run, item, ask }) {
    const answer = await ask('Answer (empty for later):')
    return answer && runtime.answer(run, item.id, answer)
  },

  outcome_unknown: ({ runtime, run, item, ask }) =>
    choose(ask, 'Did it happen? If not, it is performed now.', {
      async yes() {
        const result = await ask('Its result (optional):')
        return runtime.settle(run, item.id, { done: true, result: result ? resultFrom(result) : null })
      },
      no: () => runtime.settle(run, item.id, { done: false }),
    }),
}

/** A line under edit has no bar at its side, so a run of spaces in it could make its end look like a line of ours. */
const draftOf = (input: Json) => escapeUnsafe(JSON.stringify(input)).replace(/\s{2,}/g, asEscapes)

/** There is no default: Enter alone decides nothing. */
async function choose(ask: Ask, question: string, acts: Record<string, () => Promise<unknown>>) {
  const words = [...Object.keys(acts), 'later']
  const menu = words.map((word) => `[${word[0]}]${word.slice(1)}`).join(' ')
  for (;;) {
    const typed = (await ask(`${question} ${menu}:`)).toLowerCase()
    const word = words.find((it) => typed === it || typed === it[0])
    if (word) return acts[word]?.()
  }
}

/** Puts one pending item to the person at the terminal. Says whether it has been resolved. */
export async function consult(screen: Screen, sitting: Omit<Sitting, 'ask'>, signal: AbortSignal) {
  await dropTypedAhead()
  screen.print([], ...pendingLines(sitting.item))
  const ask: Ask = (question, draft) => readLine(question, draft, signal)
  for (;;) {
    try {
      return (await DIALOGUES[sitting.item.kind]({ ...sitting, ask })) ? 'resolved' : 'later'
    } catch (error) {
      if ((error as Error).name === 'AbortError') return 'left'
      if (!PawlError.is(error)) throw error
      screen.print(...failureLines(failureOf(error)))
      if (error.code === 'not_pending' || error.code === 'approval_expired') return 'resolved'
    }
  }
}

/** A key pressed before an item was shown must not decide it. */
async function dropTypedAhead(): Promise<void> {
  process.stdin.setRawMode(true).resume()
  await sleep(50)
  process.stdin.setRawMode(false).pause()
}

async function readLine(question: string, draft: string | undefined, signal: AbortSignal): Promise<string> {
  const reader = createInterface({ input: process.stdin, output: process.stderr })
  // Ctrl-C and Ctrl-D close the reader, which would leave its question open for ever.
  const closed = new AbortController()
  reader.on('close', () => closed.abort())
  try {
    const line = reader.question(`${question} `, { signal: AbortSignal.any([signal, closed.signal]) })
    if (draft) reader.write(draft)
    return (await line).trim()
  } finally {
    reader.close()
  }
}
