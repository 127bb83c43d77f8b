import type { Binding } from '../application/bind.ts'
import { KEY_VARIABLES, redactor, secretsAmong } from '../models/secrets.ts'
import type { Host } from './host.ts'

/** To list `process.env` takes as long as a step, so each runtime does it once. */
const inherited = new WeakMap<Host['store'], string[]>()

/** Hides every secret that we know of, or that a tool could read from the environment, on its way into the journal. */
export function redactorFor({ env, store }: Host, binding?: Binding): (text: string) => string {
  const credentials = Object.values(binding?.app.services?.credentials ?? {})
  const variables = inherited.get(store) ?? secretsAmong(env)
  inherited.set(store, variables)
  return redactor([
    ...variables,
    ...KEY_VARIABLES.map((name) => env[name]),
    ...credentials,
    ...store.secrets,
    ...(binding?.secrets ?? []),
  ])
}
