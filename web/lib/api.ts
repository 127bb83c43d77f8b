import { errorOf, type Failure, PawlError } from '../../src/core/errors.ts'

const TOKEN = 'pawl.token'

/** Fires `change` after each request that may have altered what a view shows. */
export const changes = new EventTarget()

/** Unlike a cookie, storage is private to one port, and no other site can make the browser send it. */
export function keepToken(token: string): void {
  localStorage.setItem(TOKEN, token)
}

/** Leaves an address that is safe to copy to someone. */
export function takeTokenFromAddress(): void {
  const token = new URLSearchParams(location.search).get('token')
  if (token === null) return
  keepToken(token)
  history.replaceState(null, '', location.pathname + location.hash)
}

export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const token = localStorage.getItem(TOKEN)?.replace(/[^!-~]/g, '') ?? ''
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
  const response = await fetch(`api/${path}`, { ...init, headers }).catch((cause) => {
    const hint = 'Check that pawl serve is still running.'
    throw new PawlError('unreachable', 'The server does not answer.', { cause, hint })
  })
  if (response.ok) return response
  throw errorOf(((await response.json()) as { error: Failure }).error)
}

export async function post<T>(path: string, body: object = {}): Promise<T> {
  try {
    return await (await request(path, { method: 'POST', body: JSON.stringify(body) })).json()
  } finally {
    changes.dispatchEvent(new Event('change'))
  }
}
