// A step is one model call that takes no time, and one call of a tool that returns 1 KB of random text.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { phase, runs, size } from '../measure.mjs'

export const INSTRUCTIONS = 'Read each page in turn.'
export const TASK = 'Read the book.'
export const DESCRIPTION = 'Read one page'
const ANSWER = 'I have read every page.'

const pages = Array.from({ length: size }, () => randomBytes(768).toString('base64'))
let read = 0

/** The model's next turn, from the length of its history: the task, and then a call and a result a step. */
export function nextTurn(messages) {
  const step = (messages - 1) >> 1
  if (step < size) return [['page', { number: step }]]
  if (phase === 'die') process.kill(process.pid, 'SIGKILL')
  return ANSWER
}

export function readPage({ number }) {
  read += 1
  return pages[number]
}

export function verify(answer) {
  assert.equal(answer, ANSWER)
  // A kill may cost the last few steps, but a resume must not start over.
  assert(phase === 'resume' ? read < size / 10 : read === size * runs, `The tool ran ${read} times.`)
}
