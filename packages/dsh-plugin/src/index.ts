import type { Context } from '@deepseek-ai/cordis'
import { type Failure, messageOf } from '../../../src/core/errors.ts'
import { PLUGIN } from './harness.ts'
import { Config, withAbsolutePaths } from './plugin/config.ts'
import { mountPatches } from './plugin/patches.ts'
import { watch } from './plugin/watch.ts'
import { collectBodies } from './store/bodies.ts'

// dsh's loader prefers a default export and would then miss `inject`, so there must be none.
export const name = PLUGIN
export const inject = ['tools', 'llm', 'agents']
export { Config }

export function apply(ctx: Context, given: Config): void {
  const config = withAbsolutePaths(Config(given), process.env.DSH_HOME)
  // The logger would read a percent sign as a format.
  const warn = ({ code, ...details }: Failure) =>
    ctx.logger.warn(`${name}: onError(${code}) ${JSON.stringify(details).replaceAll('%', '\\u0025')}`)

  const collected = collectBodies(config.editsDir, config.ledgerPath, Date.now()).catch((error) =>
    warn({ code: 'edit-store-gc-failed', message: messageOf(error) }),
  )
  ctx.effect(() => () => collected)
  watch({ ctx, config, patches: mountPatches(ctx), warn })
}
