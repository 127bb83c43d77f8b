import type { Database, Statement } from './database.ts'

interface Waiting {
  statements: Statement[]
  flush: boolean
  resolve(committed: boolean): void
  reject(error: unknown): void
}

/** For this many seconds after the event loop has turned, a commit does not wait for it to turn again. */
const SLICE = 0.002

/**
 * Lets the commits of concurrent runs share one transaction and one flush. Waiting for the event loop
 * to turn gathers them, and keeps a run with an instant model from starving signals and timers.
 */
export function groupCommits(database: Database): Database['commit'] {
  let waiting: Waiting[] = []
  let draining = false
  let turnedAt = -Infinity
  /** The last commit had no company, so the next need not wait for any. */
  let alone = false

  async function drain(): Promise<void> {
    while (waiting.length) {
      const group = waiting
      waiting = []
      alone = group.length === 1
      await commit(group)
    }
    draining = false
  }

  async function commit(group: Waiting[]): Promise<void> {
    const { statements, flush } = group.length === 1 ? (group[0] as Waiting) : merged(group)
    try {
      const committed = await database.commit(statements, flush)
      if (committed || group.length === 1) for (const member of group) member.resolve(committed)
      else await commitApart(group)
    } catch (error) {
      for (const member of group) member.reject(error)
    }
  }

  /** One member's conflict is not the others' concern. */
  async function commitApart(group: Waiting[]): Promise<void> {
    await commit(group.slice(0, group.length >> 1))
    await commit(group.slice(group.length >> 1))
  }

  function afterTurn(): void {
    turnedAt = process.uptime()
    drain()
  }

  return (statements, flush) =>
    new Promise((resolve, reject) => {
      waiting.push({ statements, flush, resolve, reject })
      if (draining) return
      draining = true
      if (process.uptime() - turnedAt >= SLICE) setImmediate(afterTurn)
      else if (alone) drain()
      else process.nextTick(drain)
    })
}

const merged = (group: Waiting[]) => ({
  statements: group.flatMap((member) => member.statements),
  flush: group.some((member) => member.flush),
})
