import { choices, PawlError } from '../core/errors.ts'
import type { ResumeOptions, RunOptions, SendOptions } from './runs.ts'
import type { RuntimeOptions } from './runtime.ts'

/** The compiler holds each list to its type. */
type Keys<Options> = Record<keyof Options, 1>

const moving = { limits: 1, model: 1, baseUrl: 1, detach: 1, signal: 1, handBack: 1, onEvent: 1 } as const
const resume = { app: 1, ...moving, unattended: 1 } satisfies Keys<ResumeOptions>

const KNOWN = {
  open: {
    store: 1,
    applications: 1,
    model: 1,
    baseUrl: 1,
    env: 1,
    loadAppFiles: 1,
    retry: 1,
    now: 1,
    newId: 1,
    onFaultPoint: 1,
  } satisfies Keys<RuntimeOptions>,
  run: { id: 1, ...moving } satisfies Keys<RunOptions>,
  resume,
  send: { id: 1, ...resume } satisfies Keys<SendOptions>,
  approve: { input: 1, by: 1 },
}

/** For the verbs where a misspelt option would do harm: `runId` for `id` would do the same work twice. */
export function checkOptions(verb: keyof typeof KNOWN, options: unknown): void {
  const known = Object.keys(KNOWN[verb])
  const refusal = (problem: string) => new PawlError('invalid_argument', `${problem} ${choices(known)}`)
  if (typeof options !== 'object' || !options) throw refusal(`The options of ${verb} are an object.`)
  const stray = Object.keys(options).find((key) => !known.includes(key))
  if (stray) throw refusal(`${verb} has no option "${stray}".`)
}
