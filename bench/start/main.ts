/** How long the commands that only look take from start to exit, as a multiple of `node` doing nothing. */
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { median, type Target, targets } from '../report.ts'

const ROUNDS = 21
const pawl = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const cwd = mkdtempSync(join(tmpdir(), 'pawl-bench-'))

function time(args: string[], env: NodeJS.ProcessEnv = {}): number {
  const before = performance.now()
  execFileSync(process.execPath, args, { cwd, env, stdio: 'ignore' })
  return performance.now() - before
}

function ratios(label: string, env: NodeJS.ProcessEnv): Target[] {
  return ['--help', 'list', 'show first'].map((line) => {
    const pair = () => time([pawl, ...line.split(' ')], env) / time(['-e', ''], env)
    return [`pawl ${line} / node${label}`, median(Array.from({ length: ROUNDS }, pair)), 3]
  })
}

time([pawl, 'init'])
time([pawl, 'run', 'app.ts', 'Where is my order?', '--id', 'first'])

// Reading extra certificates makes every start of Node slower, and so flatters the ratio.
const { NODE_EXTRA_CA_CERTS } = process.env
const flattered = NODE_EXTRA_CA_CERTS ? ratios(', with NODE_EXTRA_CA_CERTS', { NODE_EXTRA_CA_CERTS }) : []
targets([...ratios('', {}), ...flattered])
rmSync(cwd, { recursive: true, force: true })
