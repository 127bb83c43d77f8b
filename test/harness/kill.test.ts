import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { execaNode } from 'execa'
import { expect, test } from 'vitest'
import { call, scratch } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'
import { adder, GOOD, overHttp, sums } from './world.ts'

test('a race that is killed pays for nothing twice, performs no effect, and ends as an unbroken one', async () => {
  const { server } = await overHttp((request) => (request.step ? adder(request) : call('note')))
  const effects = join(scratch(), 'effects')
  const race = (store, killAt) => {
    const job = { store, baseUrl: server.url, effects, tasks: sums(60), edits: [GOOD], killAt }
    return execaNode(join(import.meta.dirname, 'improver.mjs'), [JSON.stringify(job)], { reject: false })
  }
  const unbroken = JSON.parse((await race(await newStore())).stdout)
  const paid = server.requests.splice(0).length

  const store = await newStore()
  for (const killAt of [1, 2, 7, 10]) expect((await race(store, killAt)).signal).toBe('SIGKILL')
  const { verdict, report } = JSON.parse((await race(store)).stdout)
  expect(verdict).toBe('accept')
  expect(report.rows).toEqual(unbroken.report.rows)
  expect(server.requests).toHaveLength(paid)
  expect(existsSync(effects)).toBe(false)
})
