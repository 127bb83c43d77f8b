import type { Binding } from '../application/bind.ts'
import { KEY_VARIABLES, redactor } from '../models/secrets.ts'
import type { Host } from './host.ts'

/** Hides the models' keys and the app's credentials in text that is on its way into the journal. */
export function redactorFor({ env, store }: Host, binding?: Binding): (text: string) => string {
  const credentials = Object.values(binding?.app.services?.credentials ?? {})
  return redactor([
    ...KEY_VARIABLES.map((name) => env[name]),
    ...credentials,
    ...store.secrets,
    ...(binding?.secrets ?? []),
  ])
}
