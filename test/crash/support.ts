import { fork } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'

/** Starts owner.mjs, which waits for `go`. */
export async function startOwner({ ids = ['bill'], env = process.env, ...options }) {
  const file = join(import.meta.dirname, 'owner.mjs')
  const child = fork(file, [JSON.stringify({ ids, ...options })], { env, execArgv: [] })
  const exited = once(child, 'exit')
  const kill = () => child.kill('SIGKILL') && exited
  onTestFinished(kill)
  await once(child, 'message')
  return {
    kill,
    signal: (name) => child.kill(name),
    async go() {
      child.send('go')
      const [results] = await once(child, 'message')
      return results
    },
  }
}
