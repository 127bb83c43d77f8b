// A step is one model call that takes no time, and one call of a tool that returns 1 KB of random text.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { size } from '../measure.mjs'

export const INSTRUCTIONS = 'Read each page in turn.'
export const TASK = 'Read the book.'
export const DESCRIPTION = 'Read one page'
const ANSWER = 'I have read every page.'

const pages = Array.from({ length: size }, () => randomBytes(768).toString('base64'))
let asked = 0
let read = 0

/** The model's next turn, given a history that must hold every call and result so far. */
export function nextTurn(messages) {
  assert(messages > 2 * asked)
  return asked < size ? [['page', { number: asked++ }]] : ANSWER
}

export function readPage({ number }) {
  assert(number === read++)
  return pages[number]
}

export function verify(answer) {
  assert.deepEqual({ read, answer }, { read: size, answer: ANSWER })
}
