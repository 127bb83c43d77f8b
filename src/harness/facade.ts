import type { Application } from '../application/definition.ts'
import type { Host } from '../runtime/host.ts'
import type { ApplyOptions } from './manage.ts'

export type HarnessControls = ReturnType<typeof harnessControls>

/** `runtime.harness`: the revisions of each app's harness. Its code loads on first use. */
export function harnessControls(host: Host) {
  const manage = () => import('./manage.ts')
  const bundle = () => import('./bundle.ts')
  return {
    status: async (app: Application) => (await manage()).status(host, app),
    diff: async (app: Application, revision: string) => (await manage()).diff(host, app, revision),
    /** New runs then get the revision. Those under way keep theirs. */
    apply: async (app: Application, revision: string, options: ApplyOptions = {}) =>
      (await manage()).apply(host, app, revision, options),
    rollback: async (app: Application, options: { by?: string } = {}) =>
      (await manage()).rollback(host, app, options),
    /** A JSON value to commit. By default, of the active revision. */
    export: async (app: Application, revision?: string) => (await bundle()).exportBundle(host, app, revision),
    import: async (app: Application, value: unknown) => (await bundle()).importBundle(host, app, value),
    /** The app's evals, races and in-run cycles. */
    activity: async (app: Application) => (await import('./activity.ts')).activityOf(host.store, app.id),
  }
}
