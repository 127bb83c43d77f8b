import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import type { Application } from '../application/definition.ts'
import { PawlError } from '../core/errors.ts'
import { ApplicationRuntime } from '../runtime/runtime.ts'
import { DEFAULT_STORE, isPostgres } from '../store/open.ts'
import type { Output } from './answer.ts'
import { loadEnv } from './files.ts'

export interface CommonFlags {
  store?: string
  model?: string
  baseUrl?: string
}

/** Spells out a further `pawl` command on the same store, ready to paste. */
export type Spell = (...words: string[]) => string

/** One call of `pawl`: where it writes, and the runtime that its flags and environment describe. */
export interface Invocation extends Output {
  env: NodeJS.ProcessEnv
  /** Only what the flags say. The environment's model is a default for new runs, and moves no stored one. */
  explicit: Omit<CommonFlags, 'store'>
  settings(): CommonFlags & { store: string }
  spell: Spell
  /** Call it before `open`: the app's folder may have a `.env` of its own. */
  loadApp(file: string): Promise<Application>
  open(applications?: Application[]): Promise<ApplicationRuntime>
  /** As `open`, for a verb about a stored run, which must not leave a new and empty store behind. */
  openFor(run: string): Promise<ApplicationRuntime>
  hasStore(): boolean
  close(): Promise<void>
}

export function invocationOf(output: Output, flags: CommonFlags, env: NodeJS.ProcessEnv): Invocation {
  loadEnv('.', env)
  const usualStore = env.PAWL_STORE || DEFAULT_STORE
  // Whoever typed `npx pawl` has no `pawl` on their PATH.
  const throughNpx = env.npm_lifecycle_event === 'npx' && /^\W?pawl\W?$/.test(env.npm_lifecycle_script ?? '')
  let runtime: ApplicationRuntime | undefined

  const settings = () => ({
    store: flags.store ?? (env.PAWL_STORE || DEFAULT_STORE),
    model: flags.model ?? (env.PAWL_MODEL || undefined),
    baseUrl: flags.baseUrl ?? (env.PAWL_BASE_URL || undefined),
  })
  const hasStore = () => settings().store.includes('://') || existsSync(settings().store)

  async function loadApp(file: string) {
    loadEnv(dirname(file), env)
    return (await import('../application/load.ts')).loadApplication(file)
  }

  async function open(applications?: Application[]) {
    runtime = await ApplicationRuntime.open({ ...settings(), applications, env, loadAppFiles: loadApp })
    return runtime
  }

  return {
    ...output,
    env,
    explicit: { model: flags.model, baseUrl: flags.baseUrl },
    settings,
    hasStore,
    loadApp,
    open,
    openFor(run) {
      if (hasStore()) return open()
      throw new PawlError('run_not_found', `There is no run "${run}", and no store at ${settings().store}.`)
    },
    spell(...words) {
      const { store } = settings()
      // A URL may hold a password.
      const where = store === usualStore ? [] : ['--store', isPostgres(store) ? 'URL' : store]
      return [...(throughNpx ? ['npx'] : []), 'pawl', ...words, ...where].map(shellWord).join(' ')
    },
    close: async () => runtime?.close(),
  }
}

const shellWord = (word: string) =>
  /^[\w./:@+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
