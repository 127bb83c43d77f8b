import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { startModelServer } from '../../../src/testing/model-server.ts'
import { exec } from '../test/process.ts'

const OUTBOUND_ROWS = ['session-telemetry-otel', 'web-search-deepseek', 'tool-web', 'session-title-llm']

export const sessionOf = (request) => request.headers['x-deepseek-harness-session-id'] ?? ''

/** A dsh home with the plugin installed from its tarball. `dsh` and `pnpm` come from PATH. */
export function installed() {
  // Outside /tmp, which dsh's sandbox leaves writable, as a user's files are.
  const root = mkdtempSync('/var/tmp/harness2-real-')
  const home = join(root, 'home')
  const profile = join(home, 'profiles', 'headless')
  const env = { ...process.env, DSH_HOME: home, DSH_TELEMETRY_DISABLED: '1', DEEPSEEK_API_KEY: 'none' }
  const succeeds = ({ code, stdout, stderr }) => expect(code, stdout + stderr).toBe(0)

  beforeAll(async () => {
    mkdirSync(home)
    writeFileSync(
      join(home, 'cordis.patch.yml'),
      JSON.stringify(OUTBOUND_ROWS.map((id) => ({ id, disabled: true }))),
    )
    const cwd = fileURLToPath(new URL('..', import.meta.url))
    succeeds(await exec('npm', ['pack', '--pack-destination', root], { cwd }))
    const tarball = join(
      root,
      readdirSync(root).find((name) => name.endsWith('.tgz')),
    )
    succeeds(await exec('dsh', ['plugin', '--profile', 'headless', 'add', tarball], { env }))
  })
  afterAll(() => rmSync(root, { recursive: true, force: true }))

  /** Starts the only model that dsh can reach. It reports usage in proportion to each request. */
  async function serve(edits: string[], agent) {
    const proposal = { edits: edits.map((content) => ({ operation: 'set-persona-prefix', content })) }
    const server = await startModelServer(async (request) => {
      const reply = sessionOf(request) ? await agent(request) : { text: JSON.stringify(proposal) }
      return { usage: { input: Math.ceil(JSON.stringify(request.body).length / 4) }, ...reply }
    })
    onTestFinished(() => server.close())
    const options = { env: { ...env, DEEPSEEK_BASE_URL: server.url } }
    const tool =
      (name: string) =>
      (...args: string[]) =>
        exec(join(profile, 'node_modules', '.bin', name), args, options)
    return {
      requests: server.requests,
      env: options.env,
      dsh: (task: string, cwd: string) => exec('dsh', ['--profile', 'headless', task], { ...options, cwd }),
      applier: tool('harness2-apply'),
      evaluator: tool('harness2-eval'),
    }
  }

  return { root, home, patchPath: join(profile, 'cordis.patch.yml'), serve }
}

export function bash(command: string) {
  return { name: 'bash', input: { command, description: 'Run a command' } }
}

/** The texts of the tool results in a request. */
export function resultsOf({ prompt }): string[] {
  return prompt.filter(({ role }) => role === 'tool').map(({ content }) => content[0].output.value)
}
