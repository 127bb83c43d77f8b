import { once } from 'node:events'
import type { Application } from '../../application/definition.ts'
import { failureOf } from '../../core/errors.ts'
import type { Answer } from '../answer.ts'
import type { Invocation } from '../invocation.ts'
import { interruption } from '../signals.ts'
import { dim } from '../text.ts'
import { failureLines } from '../views/failure.ts'

// These verbs answer once they are ready, and then work until they are told to stop.

interface Address {
  port?: number
  host?: string
  concurrency?: number
}

async function optionsFor(cli: Invocation, files: string[]) {
  const applications: Application[] = []
  for (const file of files) applications.push(await cli.loadApp(file))
  return { ...cli.settings(), applications }
}

const aborted = async (signal: AbortSignal) => signal.aborted || once(signal, 'abort')

export async function serve(
  cli: Invocation,
  files: string[],
  { origin: origins, ...flags }: Address & { origin?: string[]; queueOnly?: boolean },
): Promise<Answer> {
  const options = { ...(await optionsFor(cli, files)), ...flags, origins }
  const onError = (error: unknown) => cli.err.print(...failureLines(failureOf(error)))
  const signal = interruption(cli.err)
  const server = await (await import('../../server/index.ts')).serve({ ...options, onError })
  const { url, origin, token } = server
  cli.deliver({ json: { url, origin, token }, text: url, notes: [[dim('Ctrl-C stops the server.')]] })
  await aborted(signal)
  await server.close()
  return {}
}

export async function worker(cli: Invocation, files: string[], flags: Address): Promise<Answer> {
  const options = { ...(await optionsFor(cli, files)), ...flags }
  const { startWorker } = await import('../../workers/index.ts')
  const started = await startWorker({
    ...options,
    onError: (failure) => cli.err.print(...failureLines(failure)),
  })
  const { name, url } = started
  aborted(interruption(cli.err, () => started.abort())).then(() => started.close())
  cli.deliver({
    json: { name, url },
    text: `Worker ${name} is ready${url ? `, and reports at ${url}` : ''}.`,
  })
  await started.closed
  return {}
}
