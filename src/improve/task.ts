import { PawlError } from '../core/errors.ts'
import { hashOf, sha256 } from '../core/hash.ts'
import type { Json } from '../core/json.ts'
import { fractionOf } from './random.ts'

export interface Task {
  /** All that the agent may see. */
  input: string
  /** For the grader only. */
  expected?: Json
  id?: string
  checker?: { type: 'stdout-exit'; successMarker: string; successExitCodes: number[] }
  /** Set on a task made from a failed run. It is there because it failed, so it is never held out. */
  visibleOnly?: boolean
}

/** Tasks by `taskHash`, so each one once. */
export type TaskSet = ReadonlyMap<string, Task>

/** Two tasks are one when the agent can't tell them apart, whatever their ids, answers or line ends. */
export function taskHash({ input }: Pick<Task, 'input'>): string {
  return sha256(input.trim().replaceAll('\r\n', '\n'))
}

/** The first of each group of duplicates, which is visible-only if any of them is. */
export function distinctTasks(tasks: Iterable<Task>): TaskSet {
  const set = new Map<string, Task>()
  for (const task of tasks) {
    const hash = taskHash(task)
    const first = set.get(hash)
    if (!first) set.set(hash, task)
    else if (task.visibleOnly) set.set(hash, { ...first, visibleOnly: true })
  }
  return set
}

/** Covers the answers too, and not the order of the file. */
export function tasksHash(tasks: TaskSet): string {
  const hashes = Array.from(tasks, ([hash, { expected, checker }]) => hashOf({ hash, expected, checker }))
  return sha256(hashes.sort().join())
}

export function taskAt(tasks: TaskSet, hash: string | undefined): Task {
  const task = tasks.get(hash ?? '')
  if (task) return task
  throw new PawlError('evaluation_mismatch', `The pre-registered task ${hash} is not among the tasks given.`)
}

const VISIBLE_SHARE = 0.25

/**
 * A task's side depends on its own hash alone, so a file can grow or be sorted and no task that a
 * proposer saw becomes held out. `used` tasks have been seen or raced on, and are spent as evidence.
 */
export function splitTasks(
  tasks: TaskSet,
  used: ReadonlySet<string>,
  { proposing = true, reuseTasks = false } = {},
) {
  const visible: string[] = []
  const heldOut: string[] = []
  for (const [hash, task] of tasks) {
    const drawn = proposing && fractionOf(hash) < VISIBLE_SHARE
    const side = drawn || task.visibleOnly || (used.has(hash) && !reuseTasks) ? visible : heldOut
    side.push(hash)
  }
  return { visible, heldOut, reusedTasks: heldOut.some((hash) => used.has(hash)) }
}
