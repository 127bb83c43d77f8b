import { join } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { type Failure, messageOf } from '../../../src/core/errors.ts'
import { PLUGIN } from './harness.ts'
import { Config } from './plugin/config.ts'
import { mountPatches } from './plugin/patches.ts'
import { watch } from './plugin/watch.ts'
import { collectBodies } from './store/bodies.ts'
import { addWarning } from './store/notes.ts'
import { locate } from './store/paths.ts'

// dsh's loader prefers a default export and would then miss `inject`, so there must be none.
export const name = PLUGIN
export const inject = ['tools', 'llm', 'agents']
export { Config }

export function apply(ctx: Context, given: Config): void {
  const stated = Config(given)
  const home = process.env.DSH_HOME
  const { editsDir, ledgerPath } = locate(
    home ? join(home, 'harness2') : '.',
    stated.ledgerPath,
    stated.editsDir,
  )
  const config = { ...stated, editsDir, ledgerPath }
  // The logger would read a percent sign as a format.
  const log = ({ code, ...details }: Failure) =>
    ctx.logger.warn(`${name}: onError(${code}) ${JSON.stringify(details).replaceAll('%', '\\u0025')}`)
  const logAs = (code: string) => (error: unknown) => log({ code, message: messageOf(error) })

  let writes = collectBodies(editsDir, ledgerPath, Date.now()).catch(logAs('edit-store-gc-failed'))
  ctx.effect(() => () => writes)

  // A headless dsh shows no log, so warnings are also kept for `harness2-apply status`.
  function warn(failure: Failure): void {
    log(failure)
    writes = writes.then(() => addWarning(editsDir, failure)).catch(logAs('warning-write-failed'))
  }
  watch({ ctx, config, patches: mountPatches(ctx), warn })
}
