import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

/** The world outside the store: for each run, a file in `folder` with a line for each thing that happened. */
export function worldIn(folder, isAlive = () => true) {
  const note = (run, fact) => isAlive() && appendFileSync(join(folder, run), `${JSON.stringify(fact)}\n`)
  const facts = (run) =>
    readFileSync(join(folder, run), 'utf8')
      .split('\n')
      .flatMap((line) => (line ? JSON.parse(line) : []))
  const found = (run, id) => {
    const fact = facts(run).find(({ operation }) => operation === id)
    return fact && `${fact.did} done`
  }

  return {
    folder,
    note,
    facts,
    found,
    lookup: ({ runId, operationId }) => found(runId, operationId),

    /** An act, with a moment on each side of it in which to die. It drops no duplicate. */
    act: (name, options = {}) => ({
      async run({ item, content }, { runId, operationId }) {
        const did = [name, item ?? content].filter(Boolean).join(' ')
        await sleep(1)
        note(runId, { did, operation: operationId })
        await sleep(1)
        return `${did} done`
      },
      ...options,
    }),
  }
}
