import querystring from 'node:querystring'
import { PawlError } from '../../core/errors.ts'

/** A shorter password may be a plain word, such as `postgres`, and is hidden only as part of a URL. */
const DISTINCTIVE = 12

const SESSION = {
  default_transaction_isolation: 'read\\ committed',
  // A process that freezes in a transaction must not keep its locks.
  idle_in_transaction_session_timeout: '10s',
}

export type Address = ReturnType<typeof addressOf>

export function addressOf(location: string) {
  const url = URL.parse(location)
  // After a raw / ? or # in a password, the rest of it would pass for a name that messages may show.
  if (!url || `${url.pathname}${url.search}${url.hash}`.includes('@') || !/^(\/|$)/.test(url.pathname)) {
    throw new PawlError('invalid_argument', "The store's URL is not valid.", {
      hint: 'Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of @ / ? # within a part.',
    })
  }
  const take = (name: string) => {
    const value = url.searchParams.get(name)
    url.searchParams.delete(name)
    return value
  }
  const schema = take('schema') ?? 'pawl'
  if (!/^[a-z_][a-z0-9_]{0,49}$/.test(schema)) {
    throw new PawlError(
      'invalid_argument',
      "The store's schema is a lower-case letter or _, and then up to 49 of those or of digits.",
    )
  }
  take('application_name')
  // pg reads PGOPTIONS only when it is given no options, and we always give some.
  const options = take('options') ?? process.env.PGOPTIONS ?? ''
  const passwords = [url.password, querystring.unescape(url.password), url.searchParams.get('password') ?? '']

  return {
    /** The store's name in messages. It holds no credential. */
    label: `postgres://${url.host}${url.pathname}${schema === 'pawl' ? '' : `?schema=${schema}`}`,
    schema,
    secrets: passwords
      .filter(Boolean)
      .flatMap((word) =>
        word.length >= DISTINCTIVE ? word : [`//${url.username}:${word}@`, `password=${word}`],
      ),
    /** For sessions with this name, and these settings after any that the URL gives. */
    config: (name: string, settings: Record<string, string>) => ({
      connectionString: url.href,
      options: [
        options,
        ...Object.entries({ ...SESSION, ...settings }).map(([name, value]) => `-c ${name}=${value}`),
      ].join(' '),
      application_name: name,
      keepAlive: true,
      connectionTimeoutMillis: 10_000,
      query_timeout: 60_000,
    }),
  }
}
