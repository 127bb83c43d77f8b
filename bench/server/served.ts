import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { median } from '../report.ts'

export type Served = Awaited<ReturnType<typeof served>>

/** A server on a new store, which goes with this process. */
export async function served() {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const store = join(folder, 'pawl.db')
  const child = fork(fileURLToPath(new URL('server.mjs', import.meta.url)), [store], {
    execArgv: ['--expose-gc'],
  })
  const url = new URL((await once(child, 'message'))[0])
  const headers = { authorization: `Bearer ${url.searchParams.get('token')}` }

  async function call(path: string, body?: object) {
    const init = body && { method: 'POST', body: JSON.stringify(body) }
    const response = await fetch(`${url.origin}/api/${path}`, { ...init, headers })
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`)
    return response.json() as Promise<{ status: string; length: number }>
  }

  return {
    url,
    store,
    headers,
    call,
    async complete(id: string, steps: number, size = 200) {
      const { status } = await call('runs?wait=true', { id, task: `${steps} ${size}` })
      if (status !== 'completed') throw new Error(`Run ${id} is ${status}.`)
    },
    /** Megabytes that the server holds after a garbage collection. */
    async held(): Promise<number> {
      child.send('measure')
      return (await once(child, 'message'))[0]
    },
    async close() {
      child.disconnect()
      await once(child, 'exit')
      rmSync(folder, { recursive: true })
    },
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now()
  await work()
  return performance.now() - began
}

/** The median of each of two measures. They take turns, so that load falls on both alike. */
export async function sideBySide<T>(sides: [T, T], rounds: number, measure: (side: T) => Promise<number>) {
  const times: [number[], number[]] = [[], []]
  for (let round = 0; round < rounds; round++) {
    for (const side of round % 2 ? ([0, 1] as const) : ([1, 0] as const))
      times[side].push(await measure(sides[side]))
  }
  const [small, large] = times.map(median) as [number, number]
  return { cells: [small.toFixed(1), large.toFixed(1), (large / small).toFixed(2)], ratio: large / small }
}
