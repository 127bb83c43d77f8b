import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { startModelServer } from 'pawl-agent/testing'
import { expect, onTestFinished, vi } from 'vitest'
import { scratch } from '../support/runtime.ts'

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))

// A test here starts the command up to a dozen times, on a machine that may be busy.
vi.setConfig({ testTimeout: 300_000 })

/** Starts the built command, with none of this machine's keys or settings. */
export function start(args, { cwd, env = {}, node = [] }) {
  const child = spawn(process.execPath, [...node, MAIN, ...args], {
    cwd,
    env: { PATH: process.env.PATH, ...env },
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  const heard = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (heard[name] += text))
  child.stdin.on('error', () => {})

  const ended = once(child, 'close').then(([exit]) => ({
    exit,
    ...heard,
    json: args.includes('--json') && !args.includes('--follow') ? JSON.parse(heard.stdout) : undefined,
  }))
  const until = (text) =>
    vi.waitFor(() => expect(heard.stdout + heard.stderr).toContain(text), { timeout: 120_000, interval: 20 })
  return { child, heard, ended, until }
}

/** Runs the command to its end. Under `--json`, it rejects unless stdout is exactly one JSON value. */
export function pawl(args, { input = '', ...options }) {
  const { child, ended } = start(args, options)
  child.stdin.end(input)
  return ended
}

/** A scratch folder with these files, and the command as it is typed there. */
export function project(files = {}, env = {}) {
  const cwd = scratch()
  const write = (name, content) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true })
    writeFileSync(join(cwd, name), content)
  }
  for (const [name, content] of Object.entries(files)) write(name, content)
  return {
    cwd,
    write,
    pawl: (...args) => pawl(args, { cwd, env }),
    start: (...args) => start(args, { cwd, env }),
  }
}

export async function modelServer(script) {
  const server = await startModelServer(script)
  onTestFinished(() => server.close())
  return server
}

/** The text of an app file, with a scripted model. `rest` is source code for its other fields. */
export const scriptedApp = (script, rest = '', role = {}) => `
  import { appendFileSync } from 'node:fs'
  import { scriptedModel } from 'pawl-agent/testing'
  const note = (value) => appendFileSync('effects.log', JSON.stringify(value) + '\\n')
  export default {
    id: 'shop',
    version: '1',
    model: scriptedModel(${JSON.stringify(script)}),
    roles: { clerk: ${JSON.stringify({ instructions: 'Help.', ...role })} },
    ${rest}
  }`

/** An app that names no model. */
export const PLAIN_APP = 'id: plain\nversion: "1"\nroles:\n  main:\n    instructions: Help.\n'

/** The words of the last `pawl` command that some output suggests, as a shell would split them. */
export function suggested(text) {
  const line = text.match(/^ {2}pawl .*/gm).at(-1)
  return Array.from(line.matchAll(/'([^']*)'|(\S+)/g), ([, quoted, bare]) => quoted ?? bare).slice(1)
}
