import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import type { RunResult } from 'pawl-agent'

const CLI = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))

/** Holds the store, and whatever else an example makes. */
export const scratch = mkdtempSync(join(tmpdir(), 'pawl-example-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))

/** The example's own flags, such as --model and --base-url, to pass on to `pawl run`. */
export const flags = process.argv.slice(2)

/** Starts `pawl ARGS --json` in an example's folder, as a process of its own. A killed one has no result. */
export function pawl(folder: string, ...args: string[]) {
  console.log(`$ pawl ${args.map((arg) => (arg.includes(' ') ? JSON.stringify(arg) : arg)).join(' ')}`)
  const child = spawn(process.execPath, [CLI, ...args, '--json'], {
    cwd: folder,
    env: { ...process.env, PAWL_STORE: join(scratch, 'pawl.db') },
    stdio: ['ignore', 'pipe', 'ignore'],
  })
  const result = Promise.all([text(child.stdout), once(child, 'exit')]).then(([output, [, signal]]) => {
    const printed: Partial<RunResult> = signal ? {} : JSON.parse(output)
    const said = signal ?? [printed.status, printed.error?.message].filter(Boolean).join(': ')
    if (said) console.log(`  ${said}`)
    if (printed.error?.hint) console.log(`  ${printed.error.hint}`)
    return printed
  })
  return Object.assign(result, { kill: () => child.kill('SIGKILL') })
}

/** Ends the example where a run has gone another way than its story, as it may on a real model. */
export function abandon(reason: string): never {
  console.error(`\nThe example ends here: ${reason}`)
  process.exit(1)
}
