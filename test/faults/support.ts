import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished } from 'vitest'
import { openRuntime, scratch } from '../support/runtime.ts'
import { BILLS, shop } from './shop.mjs'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const SHOP = fileURLToPath(new URL('shop.mjs', import.meta.url))

export const failure = (code, words) => ({ code, message: expect.stringMatching(words) })

/** Node's flags to run some code before the command does. */
export const preload = (code) => ['--import', `data:text/javascript,${encodeURIComponent(code)}`]

/** Runs `pawl --json` from a shell, in which `line` says what becomes of it: "$@" is the command. */
export async function pawlUnder(args, { cwd, line = 'exec "$@"', node = [], env = {} }) {
  const child = spawn('/bin/sh', ['-c', line, 'sh', process.execPath, ...node, MAIN, '--json', ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  const [stdout, stderr, [exit]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ])
  return { exit, stderr, ...(stdout && JSON.parse(stdout)) }
}

/** A folder for the shop's run `job`, with its store and its ledger. */
export function openShop() {
  const cwd = scratch()
  const [store, ledger] = [join(cwd, 'pawl.db'), join(cwd, 'ledger')]
  const paid = () => (existsSync(ledger) ? readFileSync(ledger, 'utf8').trim().split('\n').map(Number) : [])
  const pawl = (args, options = {}) => pawlUnder([...args, '--store', store], { cwd, ...options })

  return {
    cwd,
    store,
    ledger,
    paid,
    pawl,
    run: (options = {}) => pawl(['run', SHOP, 'Pay', '--id', 'job'], options),

    /** Takes the run to its end. A payment that is in doubt is settled from the ledger. */
    async expectToFinish() {
      const runtime = await openRuntime({ store })
      const run = () => runtime.run(shop(ledger), 'Pay', { id: 'job' })
      for (const { id, input } of (await run()).pending) {
        await runtime.settle('job', id, { done: paid().includes(input.bill) })
      }
      expect([(await run()).output, paid()]).toEqual(['Paid.', BILLS])
      await runtime.close()
    },
  }
}
