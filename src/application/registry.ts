import type { ApplicationRef } from '../core/declaration.ts'
import type { Environment } from '../models/types.ts'
import type { Binding } from './bind.ts'
import type { Application } from './definition.ts'
import type { Surroundings } from './toolkits.ts'

/** The apps that a runtime knows. Several versions of one may be registered at once. */
export class ApplicationRegistry {
  readonly #byDefinition = new WeakMap<Application, Promise<Binding>>()
  /** By config hash, the newest last. */
  readonly #bindings = new Map<string, Binding>()
  readonly #surroundings: Surroundings

  constructor(env: Environment = process.env) {
    this.#surroundings = { env, connections: new Map() }
  }

  async register(app: Application): Promise<Binding> {
    const known = this.#byDefinition.get(app)
    const binding = known ?? import('./bind.ts').then(({ bind }) => bind(app, this.#surroundings))
    if (!known && typeof app === 'object' && app) this.#byDefinition.set(app, binding)
    const bound = await binding.catch((error) => {
      // A server that was down may be up the next time.
      this.#byDefinition.delete(app)
      throw error
    })
    this.#bindings.delete(bound.ref.configHash)
    this.#bindings.set(bound.ref.configHash, bound)
    return bound
  }

  /** The exact app. Its config hash covers its id and version. */
  resolve(ref: ApplicationRef): Binding | undefined {
    return this.#bindings.get(ref.configHash)
  }

  /** The app with this id that was registered last. */
  latest(id: string): Binding | undefined {
    return [...this.#bindings.values()].findLast((binding) => binding.ref.id === id)
  }

  /** Ends the apps' MCP servers. */
  async close(): Promise<void> {
    await Promise.all(Array.from(this.#surroundings.connections.values(), ({ close }) => close()))
  }
}
