import type { Binding } from '../application/bind.ts'
import type { ModelRef, RunConfigSnapshot } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { modelName, resolveModel } from '../models/resolve.ts'
import { redactorFor } from '../models/secrets.ts'
import type { Model, ModelSource } from '../models/types.ts'
import type { Host } from './host.ts'

export interface ModelOptions {
  /** In place of the app's model. A stored run keeps the one that it began with, until it is migrated. */
  model?: ModelSource | undefined
  baseUrl?: string | undefined
}

/** `redact` hides the keys that a model object holds. */
type ConnectedModel = Model & { redact?(text: string): string }

type Refs = RunConfigSnapshot['models']

/** All that a run needs beside its journal. */
export interface Equipment {
  binding: Binding
  refs: Refs
  /** By the keys of `refs`. */
  models: Map<string, ConnectedModel>
  baseUrl?: string
}

/** Equips work that begins now, with the models that the options, the runtime or else the app name. */
export async function equip(host: Host, binding: Binding, options: ModelOptions): Promise<Equipment> {
  const { model = host.model, baseUrl = host.baseUrl } = options
  const refs = chooseModels(binding, { model, baseUrl })
  const { sources } = findModels(host, binding, refs, { model })
  return { binding, refs, baseUrl, models: await connectModels(host, refs, sources, baseUrl) }
}

/** Each place in an app that needs a model, with the one that it names for itself. */
function ownModels({ app, rules }: Binding): Map<string, ModelSource | undefined> {
  const judges = [...rules].filter(([, rule]) => rule.model)
  return new Map([
    ...Object.entries(app.roles).map(([name, role]) => [`role:${name}`, role.model] as const),
    ...judges.map(([id, rule]) => [`rule:${id}`, rule.model] as const),
  ])
}

function refOf(source: ModelSource, baseUrl: string | undefined): ModelRef {
  return {
    name: modelName(source),
    via: typeof source !== 'string' ? 'object' : baseUrl ? 'endpoint' : 'provider',
  }
}

/** The models to freeze into a snapshot. `kept` is one that was given earlier, and stays unless another is. */
export function chooseModels(binding: Binding, { model, baseUrl }: ModelOptions, kept?: ModelRef): Refs {
  const given: ModelRef | undefined = model ? { ...refOf(model, baseUrl), given: true } : kept
  const fallback = given ?? (binding.app.model && refOf(binding.app.model, baseUrl))
  const refs: Refs = {}
  for (const [key, own] of ownModels(binding)) {
    const ref = own ? refOf(own, baseUrl) : fallback
    if (!ref) {
      throw new PawlError('no_model', `The app ${binding.ref.id} names no model.`, {
        hint: 'Give it a `model`, such as anthropic/claude-sonnet-4-5, or give the pawl command --model or PAWL_MODEL.',
      })
    }
    refs[key] = ref
  }
  const unpriced = binding.app.limits?.cost !== undefined && missingPrice(binding, refs)
  if (unpriced) throw unpriced
  return refs
}

/** Why a limit on cost would not hold. A stand-in or a local model, given in place of the app's own, may be free. */
export function missingPrice({ app }: Binding, refs: Refs): PawlError | undefined {
  const billed = Object.values(refs).filter(({ given, via }) => !given || via === 'provider')
  const name = billed.find((ref) => !app.prices?.[ref.name])?.name
  if (!name) return undefined
  return new PawlError('no_price', `The cost is limited, but the app ${app.id} has no price for ${name}.`, {
    hint: 'Add one under `prices`. Without it the model would count as free.',
  })
}

/** Finds each frozen model again. A name is enough to reach one; an object has to be offered anew. */
export function findModels(host: Host, binding: Binding, refs: Refs, { model }: ModelOptions) {
  const own = ownModels(binding)
  const sources = new Map<string, ModelSource>()
  const differences = new Set<string>()
  for (const [key, { name, via }] of Object.entries(refs)) {
    const asked = !own.get(key) && model
    const offered = [own.get(key), model, host.model, binding.app.model]
    const source =
      via === 'object' ? offered.find((it) => typeof it === 'object' && modelName(it) === name) : name
    if (asked && modelName(asked) !== name) differences.add(`model: ${name} → ${modelName(asked)}`)
    else if (source) sources.set(key, source)
    else differences.add(`the model object ${name} is missing`)
  }
  return { sources, differences: [...differences] }
}

export async function connectModels(
  { env, retry, now }: Host,
  refs: Refs,
  sources: Map<string, ModelSource>,
  baseUrl: string | undefined,
): Promise<Map<string, ConnectedModel>> {
  const models = new Map<string, ConnectedModel>()
  for (const [key, source] of sources) {
    const onEndpoint = refs[key]?.via === 'endpoint'
    if (onEndpoint && !baseUrl) {
      throw new PawlError('no_model', `The run's model, ${modelName(source)}, is on a server of its own.`, {
        hint: 'Give its address with --base-url.',
      })
    }
    const model = await resolveModel(source, { baseUrl: onEndpoint ? baseUrl : undefined, env, retry, now })
    models.set(key, {
      ...model,
      redact: typeof source === 'object' ? await redactorFor(source, {}) : undefined,
    })
  }
  return models
}
