import { PawlError } from '../core/errors.ts'
import { clip } from '../core/json.ts'
import { hideKeyShapes, redactorFor } from './secrets.ts'
import type { Fault } from './stream.ts'
import type { Environment, ModelObject } from './types.ts'

/** A fault that is worth a retry, and the milliseconds that the server asked us to wait. */
export interface Transient {
  message: string
  statedWait: number | undefined
}

/** The fields that AI SDK errors, Node's errors and the error events of providers have between them. */
interface ErrorFields {
  message?: unknown
  statusCode?: unknown
  code?: unknown
  type?: unknown
  isRetryable?: unknown
  responseHeaders?: Record<string, string | undefined>
  responseBody?: string
  data?: unknown
  error?: ErrorFields
  cause?: ErrorFields
  value?: { choices?: { delta?: { tool_calls?: { function?: { arguments?: unknown } }[] } }[] }
}

// Providers share no code for these, so each is known by its wording.
const BAD_KEY = /API_KEY_INVALID|api key (not valid|expired)|invalid_api_key|authentication_error/i
const OVERFLOW =
  /context_length_exceeded|maximum (context|prompt) length|exceed(s|ed)? (the )?(available |model('s)? )?(context|token limit)|context (length|size|window) (has been )?exceed|(prompt|input) is too long|(input|prompt) token count.{0,40} exceeds|(longer|greater) than the (maximum model|(model's )?context) length|reduce the length of the messages/i
/** Spent credit, and a request larger than a whole minute's allowance, come as a 429 that no wait cures. */
const HOPELESS = /insufficient_quota|invalid_prompt|request too large for/i
/** Within a stream this has no status, or a 500 that the provider's package made up. */
const INVALID = /^\{"type":"invalid_request_error"/
const NETWORK = /^(ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(HOST|NET)UNREACH|UND_ERR)/
const MAX_DETAIL = 500

interface Subject {
  name: string
  model: ModelObject
  keyVariable: string | undefined
  env: Environment
  now(): number
}

/**
 * Returns a function that words a transient fault and throws any other. The original error is never
 * kept as a cause: it holds the request and whatever the server echoed.
 */
export function explainer({ name, model, keyVariable, env, now }: Subject) {
  return async ({ error, interrupted }: Fault): Promise<Transient> => {
    const redact = await redactorFor(model, env)
    // A provider's package wraps what our transport throws.
    const own = [error, fieldsOf(error).cause].find((candidate) => PawlError.is(candidate))
    if (own) throw new PawlError(own.code, redact(own.message), { hint: own.hint && redact(own.hint) })

    const fields = fieldsOf(error)
    const status = [fields.statusCode, fields.code].find(isErrorStatus)
    const detail = detailOf(fields)
    const evidence = [detail, fields.code, fields.type, fields.responseBody].join(' ')
    // Redacted before it is cut, or the cut could leave part of a key that no longer matches.
    const shown = clip(
      hideKeyShapes(clip(redact(detail), 2 * MAX_DETAIL))
        .replace(/[\s\p{Cc}]+/gu, ' ')
        .trim(),
      MAX_DETAIL,
    )
    const worded = (what: string) =>
      `The model ${name} ${what}${status ? ` (HTTP ${status})` : ''}: ${shown.replace(/(?<![.?!…])$/, '.')}`

    if (status === 401 || status === 403 || BAD_KEY.test(evidence)) {
      const hint = `Check ${keyVariable ?? 'the key that the model object was given'}.`
      throw new PawlError('model_auth', worded('refused the key'), { hint })
    }
    if (status === 413 || (status !== 429 && OVERFLOW.test(evidence))) {
      throw new PawlError('context_overflow', worded('cannot take a prompt this long'))
    }
    if (hasObjectArguments(fields)) {
      const message = `The model ${name} sent a tool call's arguments as an object; the protocol has them as JSON text.`
      throw new PawlError('model_rejected', message, { hint: 'Update the model server.' })
    }
    if (HOPELESS.test(evidence) || !isTransient(fields, status, interrupted)) {
      const hint =
        status === 404 ? "Check the model's name, and the base URL, which usually ends in /v1." : undefined
      throw new PawlError('model_rejected', worded('rejected the request'), { hint })
    }
    return { message: worded('failed'), statedWait: statedWait(fields, now()) }
  }
}

function isTransient(fields: ErrorFields, status: number | undefined, interrupted: boolean): boolean {
  const advice = fields.responseHeaders?.['x-should-retry']
  if (advice) return advice === 'true'
  if (status === 408 || status === 409 || status === 429) return true
  if (fields.type === 'invalid_request_error' || INVALID.test(fields.responseBody ?? '')) return false
  if (status) return status >= 500
  return interrupted || fields.isRetryable === true || NETWORK.test(String(fields.cause?.code ?? fields.code))
}

function fieldsOf(error: unknown): ErrorFields {
  if (typeof error !== 'object' || error === null) return { message: String(error) }
  const fields = error as ErrorFields
  return fields.message === undefined && fields.error ? fieldsOf(fields.error) : fields
}

function isErrorStatus(value: unknown): value is number {
  return typeof value === 'number' && value >= 400 && value < 600
}

function detailOf({ message, responseBody, data, cause, code, type }: ErrorFields): string {
  const text = String(message ?? code ?? type ?? 'no reason given')
  // When a provider's package can't read a body into `data`, its message is only the status text.
  const more = !data && responseBody ? responseBody : cause?.message
  return typeof more === 'string' && !text.includes(more) ? `${text}: ${more}` : text
}

function hasObjectArguments({ value }: ErrorFields): boolean {
  const calls = value?.choices?.[0]?.delta?.tool_calls
  return Array.isArray(calls) && calls.some((call) => call?.function?.arguments instanceof Object)
}

/** `retry-after-ms`, `retry-after` in seconds or as a date, Google's RetryInfo, or OpenAI's words within a stream. */
function statedWait(
  { responseHeaders: headers, responseBody, message }: ErrorFields,
  now: number,
): number | undefined {
  const after = headers?.['retry-after'] || undefined
  return [
    Number(headers?.['retry-after-ms'] || undefined),
    Number(after) * 1000,
    after?.includes(':') ? Date.parse(after) - now : Number.NaN,
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(responseBody ?? '')?.[1]) * 1000,
    Number(/try again in ([\d.]+)s\b/.exec(String(message))?.[1]) * 1000,
  ].find((wait) => wait >= 0)
}
