import type { Task } from '../improve/task.ts'

/** The real path of the file that each task was read from. It holds the answers, so rollouts must not see it. */
export const taskFiles = new WeakMap<Task, string>()
