import { hash } from 'node:crypto'
import canonicalize from 'canonicalize'

/** `sha256:` and the hex digest of the text's UTF-8 bytes. */
export function sha256(text: string): string {
  return `sha256:${hash('sha256', text)}`
}

/** The hash of a JSON value in its canonical form (RFC 8785). */
export function hashOf(value: unknown): string {
  return sha256(typeof value === 'string' ? JSON.stringify(value) : canonical(value))
}

function canonical(value: unknown): string {
  try {
    return canonicalize(value) ?? 'null'
  } catch {
    // RFC 8785 has no form for a lone surrogate, yet any JavaScript string may reach us. Spell each
    // one out, under a prefix that no canonical text has, so that distinct values keep distinct hashes.
    const spelled = JSON.stringify(value).replace(/\\\\|\\(?=ud[89a-f])/g, '$&$&')
    return `~${canonicalize(JSON.parse(spelled))}`
  }
}
