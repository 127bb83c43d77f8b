import { timingSafeEqual } from 'node:crypto'
import type { MiddlewareHandler } from 'hono'
import { secureHeaders } from 'hono/secure-headers'
import { bytesOf } from '../core/bytes.ts'
import { decode } from '../core/decode.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { sha256 } from '../core/hash.ts'
import { checkSize, type Json, parseJson } from '../core/json.ts'

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/

/**
 * Another site can point a name of its own at this machine, or have a browser send a request here. The first
 * shows in Host and the second in Origin. Any loopback port will do, as a tunnel may change it.
 */
export function ownOrigin(origins: readonly URL[]): MiddlewareHandler {
  return (context, next) => {
    const host = context.req.header('host')?.toLowerCase() ?? ''
    const origin = context.req.header('origin')
    const hint = 'If people reach the server by that address, name it with --origin.'
    if (!LOOPBACK.test(host) && !origins.some((it) => it.host === host)) {
      throw new PawlError('foreign_host', 'The Host header does not name this server.', { hint })
    }
    const own = [...(LOOPBACK.test(host) ? [`http://${host}`] : []), ...origins.map((it) => it.origin)]
    if (origin !== undefined && !own.includes(origin)) {
      throw new PawlError('foreign_origin', 'The request comes from a page of another origin.', { hint })
    }
    return next()
  }
}

export function bearer(token: string): MiddlewareHandler {
  const digest = (text: string) => Buffer.from(sha256(text))
  return (context, next) => {
    context.header('Cache-Control', 'no-store')
    const given = /^Bearer +(.+)$/i.exec(context.req.header('authorization') ?? '')?.[1] ?? ''
    if (timingSafeEqual(digest(given), digest(token))) return next()
    context.header('WWW-Authenticate', 'Bearer')
    throw new PawlError('unauthorized', 'The access token is missing or wrong.', {
      hint: 'Send the one that `pawl serve` printed, as Authorization: Bearer TOKEN.',
    })
  }
}

/** Hono's own limit rebuilds a request that states no length, which Node's `Request` can't do with this server's. */
export async function bodyOf({ body, headers }: Request): Promise<Json> {
  checkSize('request body', Number(headers.get('content-length')))
  // A cancel would close the connection before the refusal is sent.
  const bytes = body ? await bytesOf(body.values({ preventCancel: true }), 'request body') : new Uint8Array()
  try {
    return parseJson(decode(bytes) || '{}')
  } catch (error) {
    if (PawlError.is(error)) throw error
    throw new PawlError('invalid_argument', `The body is not JSON: ${messageOf(error)}`)
  }
}

const [NONE, SELF] = [["'none'"], ["'self'"]]

/** The page may load its own files and call its own API. It can't be framed, or turn any text into markup. */
export const contentPolicy = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
})
