import { once } from 'node:events'
import { execa } from 'execa'
import { expect, onTestFinished } from 'vitest'

/** What differs each time: an id, an address, or a "WORD" in JSON. Later commands get the value that was printed. */
const VARIABLE = /(\b(?:run|rev)-[0-9a-f]{12}\b|127\.0\.0\.1:\d+|(?<=")[A-Z]{3,}(?="))/

const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')

/** A terminal in a folder. It gives a function that types one command, checks how it ends, and gives its output. */
export function openShell(cwd, env) {
  const values = new Map()
  const bash = (script) =>
    execa('bash', ['-c', `exec 2>&1\n${script}`], {
      cwd,
      env,
      extendEnv: false,
      stdin: 'ignore',
      reject: false,
    })

  /** A server stays up until the test ends, on a free port. It is ready at its first line. */
  async function start(command) {
    const server = bash(`exec ${command.replace(/ +#.*|^npx /g, '')} --port 0`)
    onTestFinished(async () => {
      server.kill()
      expect(await server).toMatchObject({ exitCode: 0 })
    })
    const said = once(server.stdout, 'data').then(([first]) => String(first).split('\n')[0])
    return Promise.race([said.then((stdout) => ({ stdout, exitCode: 0 })), server])
  }

  function compare(output, shown, command) {
    const parts = shown.split(VARIABLE)
    const pattern = parts.map((part, at) =>
      at % 2 ? '([^\\s"]+?)' : literally(part).replace(/ ?…[ \n]?/g, '.*?'),
    )
    const found = new RegExp(`^${pattern.join('')}$`, 's').exec(output.replace(/ +$/gm, ''))
    if (!found) expect(output, command).toBe(shown)
    for (const [at, value] of found.slice(1).entries()) values.set(parts[2 * at + 1], value)
  }

  return async (typed, shown = '') => {
    let command = typed
    for (const [name, value] of values)
      command = command.replace(new RegExp(`\\b${literally(name)}\\b`, 'g'), value)
    const exporting = command.startsWith('export ')
    const { stdout, exitCode } = await (/\bpawl (serve|worker)\b/.test(command)
      ? start(command)
      : bash(exporting ? `${command}\nenv -0` : command))
    expect(exitCode, `${command}\n${stdout}`).toBe(0)
    if (exporting) Object.assign(env, Object.fromEntries(stdout.split('\0').map((it) => it.split(/=(.*)/s))))
    if (shown) compare(stdout, shown, command)
    return stdout
  }
}
