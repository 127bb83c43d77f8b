// The inside of one trial's process. A step is a model call that takes no time, and a tool that returns 1 KB.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'

/** `halt` is `die`, to be killed at the last model call, or `time`, to report the time until the first. */
export const { url, schema, runs, steps, variant, halt } = JSON.parse(process.argv[2])
export const ids = Array.from({ length: runs }, (_, n) => `run-${n}`)
export const ANSWER = 'I have read every page.'

let started
let pagesRead = 0

export function start() {
  started = { wall: performance.now(), cpu: process.cpuUsage() }
}

function report() {
  const { user, system } = process.cpuUsage(started.cpu)
  console.log(JSON.stringify({ wall: performance.now() - started.wall, cpu: (user + system) / 1000 }))
  process.exit()
}

/** The model's turn after `done` steps: the number of the page to read, or its answer. */
export function nextTurn(done) {
  if (halt === 'time') {
    assert.equal(done, steps)
    report()
  }
  if (halt === 'die' && done === steps) process.kill(process.pid, 'SIGKILL')
  return done < steps ? done : ANSWER
}

export function readPage() {
  pagesRead++
  return randomBytes(768).toString('base64')
}

export function finish(answers) {
  assert.deepEqual({ answers, pagesRead }, { answers: ids.map(() => ANSWER), pagesRead: runs * steps })
  report()
}
