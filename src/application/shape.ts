import * as z from 'zod'
import { choices } from '../core/errors.ts'
import { fromAiSdk } from './ai-sdk-tool.ts'
import type { Application, ToolDefinition } from './definition.ts'
import { invalidApp, type Mistake, sourceOf } from './mistakes.ts'

const strict = z.strictObject

const anything = z.unknown()
/** An optional part, built only once an app has it. A bare `z.lazy` would be built to ask it for a default. */
const ifGiven = (build: () => z.ZodType) => anything.pipe(z.lazy(build)).optional()

const isFunction = (value: unknown) => typeof value === 'function'
const isObject = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value)

const fn = z.custom(isFunction, 'Expected a function.')
// Providers take no other names for tools, and a leading letter keeps roles in the order written.
const name = z.string().regex(/^(?!__)[a-z_][\w-]{0,63}$/i)
const named = <Value extends z.ZodType>(value: Value) =>
  z.record(name, value, {
    error: (issue) =>
      issue.code === 'invalid_key' ? 'A name is a letter, then up to 63 letters, digits, _ or -.' : undefined,
  })
const flag = z.boolean().optional()
const names = z.array(z.string())
const text = z.string().min(1, 'It must not be empty.')
const version = z.union(
  [text, z.int().transform(String)],
  'Expected a string, such as "1". Put it in quotes.',
)
const milliseconds = z
  .int('Expected a whole number of milliseconds.')
  .min(1, 'It must be 1 or more.')
  .max(2 ** 31 - 1, 'It must be under 24 days.')
const word = z.union([z.string(), z.number().transform(String)], 'Expected a string. Put it in quotes.')
const command = z
  .array(word, 'Expected a list: the program, then its arguments.')
  .min(1)
  .refine(
    ([program = '']) => !/^[^/\\]* /.test(program),
    'Give each word as an item, as in [node, tool.mjs].',
  )
const functionOrCommand = z.union([fn, command], 'Expected a function, or a command as a list.')

// JSON Schema ignores keys that it does not know, so a bare map of fields would let every value through.
const SCHEMA_KEYS = ['type', 'properties', '$ref', 'anyOf', 'oneOf', 'allOf', 'enum', 'const']
const isSchema = (value: object) =>
  ['~standard', Symbol.for('vercel.ai.schema'), ...SCHEMA_KEYS].some((key) => key in value)
const schema = z.custom(
  (value) => isFunction(value) || (isObject(value) && isSchema(value as object)),
  'Expected a schema, such as z.object({ … }) or { type: object, properties: { … } }.',
)
const model = z.union([text, z.custom(isObject)], 'Expected a model name or an AI SDK model object.')
// Each of these slips gives a valid pattern that matches nothing, so that a `notMatch` would always pass.
const pattern = () =>
  z
    .union([z.instanceof(RegExp), text], 'Expected a regular expression.')
    .refine(
      (value) => typeof value !== 'string' || !/^\/.+\/[dgimsuvy]*$/.test(value),
      'Leave off the slashes, and give any flags as `flags`. To match a first slash, write \\/.',
    )
    .refine(
      (value) => typeof value !== 'string' || !value.includes('\b'),
      'In these quotes \\b is a backspace. Write \\\\b.',
    )

const exactlyOne = (keys: string[]) =>
  [
    (value: Record<string, unknown>) => keys.filter((key) => value[key] !== undefined).length === 1,
    `Give exactly one of: ${keys.join(', ')}.`,
  ] as const

const effect = {
  effect: z.enum(['read', 'idempotent', 'write']).optional(),
  timeout: milliseconds.optional(),
  approval: z.union([z.boolean(), fn], 'Expected true, false or a function of the input.').optional(),
  approvalTimeout: z.int().min(1).optional(),
  run: z.custom(isFunction, 'Expected a function. Give a program as `command`.').optional(),
  command: command.optional(),
  lookup: functionOrCommand.optional(),
}

const toolOptions = {
  description: z.string().optional(),
  artifact: flag,
  simulate: functionOrCommand.optional(),
  ...effect,
}

const toolShape = strict({ input: schema.optional(), ...toolOptions }).refine(
  ...exactlyOne(['run', 'command']),
)

const variables = () => z.record(z.string(), word)
const { run: _, command: __, ...unwritten } = toolOptions

const mcpShape = () =>
  strict({
    command: command.optional(),
    env: variables().optional(),
    url: z.url({ protocol: /^https?$/ }).optional(),
    headers: variables().optional(),
    effect: effect.effect,
    timeout: effect.timeout,
    approval: effect.approval,
    trustHints: flag,
    only: names.optional(),
    tools: z.record(z.string(), strict(unwritten)).optional(),
    optional: flag,
  }).refine(...exactlyOne(['command', 'url']))

const workspaceShape = () =>
  strict({
    path: text,
    protect: names.optional(),
    ignore: names.optional(),
    sandbox: z.enum(['required', 'none']).optional(),
    expose: names.optional(),
    env: variables().optional(),
    timeout: milliseconds.max(2 ** 30).optional(),
    approval: flag,
  })

const context = ifGiven(() => strict({ window: z.int().min(1000), files: z.boolean() }).partial())

const checks = ifGiven(() => {
  const kinds = {
    match: pattern().optional(),
    notMatch: pattern().optional(),
    schema: schema.optional(),
    fn: fn.optional(),
    command: command.optional(),
    judge: text.optional(),
    provided: z.literal(true).optional(),
  }
  return z.array(
    strict({
      id: text,
      ...kinds,
      flags: z.string().optional(),
      model: model.optional(),
      version: version.optional(),
      scope: z.enum(['evidence', 'output', 'task']).optional(),
      timeout: milliseconds.optional(),
    }).refine(...exactlyOne(Object.keys(kinds))),
  )
})

const settings = ifGiven(() =>
  strict({
    temperature: z.number(),
    topP: z.number(),
    seed: z.int(),
    maxOutputTokens: z.int().positive(),
    providerOptions: z.record(z.string(), z.record(z.string(), z.json())),
  }).partial(),
)

const count = z.int().nonnegative()

export const limitsShape = strict({
  steps: count.min(1),
  tokens: count.min(1),
  cost: z.number().positive(),
  time: count.min(1),
  depth: count,
  children: count,
  repairs: count,
}).partial()

const cycleShape = () =>
  strict({
    triggerThreshold: count.min(1),
    repeatedFailureWindow: count.min(1),
    cooldownMs: count,
    trajectoryWindow: count.min(1),
    maxCostPerCycle: count,
    probeTimeoutMs: milliseconds,
    replayScope: z.enum(['last-failed-step', 'full-task']),
    maxAppliedEdits: z.literal([1, 2]),
    observeOnly: z.boolean(),
    taskDomain: z.string(),
    shutdownMs: milliseconds.or(z.literal(0)),
  }).partial()

function pricesShape() {
  const price = z.number().nonnegative()
  return z.record(z.string(), strict({ input: price, output: price, cachedInput: price.optional() }))
}

const service = (...methods: string[]) =>
  z
    .custom(
      (value) => methods.every((method) => isFunction((value as Record<string, unknown> | null)?.[method])),
      `Expected an object with the methods ${methods.join(', ')}.`,
    )
    .optional()

const applicationShape = strict({
  id: z.string().regex(/^[\w][\w./@-]{0,127}$/, 'An id is up to 128 letters, digits and _ . / @ -.'),
  version,
  model: model.optional(),
  settings,
  context,
  roles: named(
    strict({
      instructions: z.string(),
      tools: names.optional(),
      model: model.optional(),
      settings,
      context,
      checks,
      delegates: names.optional(),
      progress: flag,
      drafts: flag,
      askHuman: ifGiven(() => z.union([z.boolean(), strict({ simulate: functionOrCommand.optional() })])),
    }),
  ).refine((roles) => Object.keys(roles).length > 0, 'An app needs at least one role.'),
  tools: named(z.preprocess(fromAiSdk, toolShape)).optional(),
  mcp: ifGiven(() => named(mcpShape())),
  workspace: ifGiven(workspaceShape),
  toolSets: ifGiven(() => named(strict({ tools: names, optional: flag }))),
  checks,
  adopt: ifGiven(() => strict(effect).refine(...exactlyOne(['run', 'command']))),
  grade: fn.optional(),
  improve: ifGiven(cycleShape),
  adoptEachTurn: flag,
  limits: limitsShape.optional(),
  prices: ifGiven(pricesShape),
  services: ifGiven(() =>
    strict({
      context: service('provide'),
      artifacts: service('put', 'get'),
      candidates: service('put', 'get', 'adopt'),
      quality: service('check'),
      projector: service('cursor', 'project'),
      credentials: z.record(z.string(), z.string().optional()).optional(),
    }),
  ),
})

/** Options of `safeParse` that word a missing key plainly, and give an unknown one the keys that it could have been. */
export const WORDING: z.core.ParseContext<z.core.$ZodIssue> = {
  error({ code, input, inst }) {
    if (code === 'unrecognized_keys')
      return `Unknown key. ${choices(Object.keys((inst as z.ZodObject).shape))}`
    return input === undefined ? 'It is required.' : undefined
  },
}

export function mistakesIn(error: z.ZodError): Mistake[] {
  return error.issues.flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => ({ path: [...issue.path, key], message: issue.message }))
      : { path: issue.path, message: issue.message },
  )
}

/** A copy of the app in one form, whichever way it was written. */
export function checkShape(app: unknown): CheckedApplication {
  if (!isObject(app) || app instanceof Promise) {
    const message = 'Expected an app, as defineApplication(…) or await loadApplication(path) gives.'
    throw invalidApp(undefined, [{ path: [], message }])
  }
  // An app is checked once, so compiling a parser for it would only cost time.
  const result = applicationShape.safeParse(app, { ...WORDING, jitless: true })
  if (!result.success) throw invalidApp(sourceOf(app), mistakesIn(result.error))
  return result.data as CheckedApplication
}

export type CheckedApplication = Omit<Application, 'tools'> & { tools?: Record<string, ToolDefinition> }
