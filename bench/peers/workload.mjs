// A step is one model call that takes no time, and one call of a tool that returns 1 KB of random text.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { trial } from '../measure.mjs'

export const INSTRUCTIONS = 'Read each page in turn.'
export const TASK = 'Read the book.'
export const DESCRIPTION = 'Read one page'
const ANSWER = 'I have read every page.'

const { size, runs } = trial
// They are made before any clock starts, and no two are alike, so that no store can keep one for several.
const pages = Array.from({ length: size * runs }, () => randomBytes(768).toString('base64'))
let unanswered = runs
let onAnswered

export const progress = { steps: 0, onModelCall(_isLast) {} }

/** Those who work through a queue wait for this before they poll, so that polling costs them nothing. */
export const answered = new Promise((resolve) => {
  onAnswered = resolve
})

/**
 * The model's next turn, from the length of the history that it is shown: the task, and then a call and a
 * result a step. So a contender that drops any of it makes too many calls, and fails `verify`.
 */
export function nextTurn(messages) {
  const step = (messages - 1) >> 1
  progress.onModelCall(step >= size)
  if (step < size) return [['page', { number: step }]]
  if (--unanswered === 0) onAnswered()
  return ANSWER
}

export function readPage({ number }) {
  assert(number < size)
  return pages[progress.steps++]
}

export function verify(answers) {
  assert.deepEqual(answers, Array(runs).fill(ANSWER))
  const { steps } = progress
  // A kill may cost the last few steps, but a resume must not start over.
  assert(trial.phase === 'resume' ? steps < size / 10 : steps === size * runs, `The tool ran ${steps} times.`)
}
