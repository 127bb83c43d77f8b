import type { Database, Statement } from './database.ts'

interface Waiting {
  statements: Statement[]
  flush: boolean
  resolve(committed: boolean): void
  reject(error: unknown): void
}

/**
 * Lets the commits of concurrent runs share one transaction and one flush. Waiting for the event loop
 * to turn also keeps a run with an instant model from starving signals and timers.
 */
export function groupCommits(database: Database): Database['commit'] {
  let waiting: Waiting[] = []
  let draining = false

  async function drain(): Promise<void> {
    while (waiting.length) {
      const group = waiting
      waiting = []
      await commit(group)
    }
    draining = false
  }

  async function commit(group: Waiting[]): Promise<void> {
    try {
      const statements = group.flatMap((member) => member.statements)
      const committed = await database.commit(
        statements,
        group.some((member) => member.flush),
      )
      if (committed || group.length === 1) {
        for (const member of group) member.resolve(committed)
        return
      }
      // One member's conflict is not the others' concern.
      const half = group.length >> 1
      await commit(group.slice(0, half))
      await commit(group.slice(half))
    } catch (error) {
      for (const member of group) member.reject(error)
    }
  }

  return (statements, flush) =>
    new Promise((resolve, reject) => {
      waiting.push({ statements, flush, resolve, reject })
      if (!draining) setImmediate(drain)
      draining = true
    })
}
