import querystring from 'node:querystring'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Environment } from './types.ts'

/** The variable that holds each provider's key. `compatible` is any server named by a base URL. */
export const KEY_VARIABLE = {
  compatible: 'PAWL_API_KEY',
  openai: 'OPENAI_API_KEY',
  anthropic: 'ANTHROPIC_API_KEY',
  google: 'GOOGLE_GENERATIVE_AI_API_KEY',
  deepseek: 'DEEPSEEK_API_KEY',
} as const

export const KEY_VARIABLES: readonly string[] = Object.values(KEY_VARIABLE)

/** Local servers take stand-ins such as `none` or `ollama`, and hiding those would mangle plain words. */
const MIN_SECRET_LENGTH = 8

const SECRET_VARIABLE = /^(?!.*PUBLIC).*(KEY|TOKEN|SECRET|PASSWORD)$/
/** A shorter value may be a plain word, such as `postgres`, and one that begins like a path only names a secret. */
const DISTINCTIVE = /^[^/.~].{11,}$/s

/** The values that look secret by their variable's name, and the passwords in URLs. */
export function secretsAmong(env: Environment): string[] {
  return Object.entries(env)
    .flatMap(([name, value = '']) =>
      SECRET_VARIABLE.test(name) ? value : (/^[\w+]+:\/\/[^:/@]*:([^/@]+)@/.exec(value)?.[1] ?? []),
    )
    .filter((value) => DISTINCTIVE.test(value))
}

/** Returns a function that hides each secret in a text, as it is and as JSON or a URL would spell it. */
export function redactor(secrets: Iterable<string | undefined>): (text: string) => string {
  const spellings = new Set<string>()
  for (const value of secrets) {
    const secret = value?.trim() ?? ''
    if (secret.length < MIN_SECRET_LENGTH) continue
    const quoted = JSON.stringify(secret).slice(1, -1)
    spellings.add(secret).add(quoted).add(quoted.replaceAll('/', '\\/')).add(querystring.escape(secret))
  }
  // Longest first, so that a secret that contains another is hidden whole.
  const ordered = [...spellings].sort((a, b) => b.length - a.length)
  return (text) => ordered.reduce((hidden, secret) => hidden.replaceAll(secret, '[redacted]'), text)
}

/** A redactor of every key in `env` and every credential in the model object. */
export async function redactorFor(model: object, env: Environment): Promise<(text: string) => string> {
  return redactor([...KEY_VARIABLES.map((variable) => env[variable]), ...(await secretsIn(model))])
}

export const SECRET_NAME = /auth|key|token|secret|password|credential|cookie/i

/**
 * The credentials inside a user's model object. AI SDK providers keep theirs in a closure that only
 * `config.headers()` opens; a hand-written model is likelier to have a field such as `apiKey`.
 */
export async function secretsIn(model: object): Promise<string[]> {
  const found: string[] = []
  const visited = new Set<object>()
  async function visit(value: unknown, name: string, depth: number): Promise<void> {
    if (typeof value === 'string' && SECRET_NAME.test(name)) found.push(value, value.replace(/^\w+ /, ''))
    if (typeof value === 'function' && name === 'headers') return visit(await value(), '', depth)
    if (typeof value !== 'object' || !value || depth === 0 || visited.has(value)) return
    if (Symbol.iterator in value) return
    visited.add(value)
    // A provider with no key throws from `headers`, and then has nothing to hide.
    for (const [key, child] of Object.entries(value)) await visit(child, key, depth - 1).catch(() => {})
  }
  // `headers` may fetch a token, and an error must not wait on that for ever.
  await Promise.race([visit(model, '', 5), sleep(2000, undefined, { ref: false })])
  return found
}

/** Credentials that can be told by their form, for a key that a wrapper keeps out of our reach. */
const KEY_SHAPES =
  /\b(?:sk-|gsk_|xai-|hf_|AIza)[\w-]{16,}|(?<=\b(?:bearer|(?:api[ _-]?)?key|token)(?: provided)?["']?[ :=]{1,3}["']?)(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{12,}=*/gi

export function hideKeyShapes(text: string): string {
  return text.replace(KEY_SHAPES, '[redacted]')
}
