import type { Ajv } from 'ajv'
import { messageOf } from '../core/errors.ts'
import type { JsonObject } from '../core/json.ts'
import type { Awaitable } from './services.ts'

type Path = readonly (PropertyKey | { readonly key: PropertyKey })[]

interface Issue {
  readonly message: string
  readonly path?: Path | undefined
}

/** The part of the Standard Schema interface that Pawl reads. */
interface StandardSchema<Output = unknown> {
  readonly '~standard': {
    readonly vendor: string
    readonly validate: (
      value: unknown,
    ) => Awaitable<
      { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] }
    >
    readonly jsonSchema?: { readonly input: (options: typeof DESCRIBE) => unknown }
  }
}

/** Any Standard Schema, such as zod's, or a JSON Schema. */
export type Schema<Output = unknown> = StandardSchema<Output> | JsonObject

export type Parsed = { ok: true; value: unknown } | { ok: false; message: string }

export interface CompiledSchema {
  /** What the model is shown. */
  json: JsonObject
  parse(value: unknown): Awaitable<Parsed>
}

export function pathText(path: Path = []): string {
  const keys = path.map((step) => (typeof step === 'object' ? step.key : step))
  const text = keys.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('')
  return text.replace(/^\./, '')
}

const MAX_ISSUES = 10

function refusal(issues: readonly Issue[]): Parsed {
  const line = ({ path, message }: Issue) => (path?.length ? `${pathText(path)}: ${message}` : message)
  return { ok: false, message: issues.slice(0, MAX_ISSUES).map(line).join('; ') }
}

export function parseStandard(schema: StandardSchema, value: unknown): Awaitable<Parsed> {
  const result = schema['~standard'].validate(value)
  const parsed = (it: Awaited<typeof result>): Parsed =>
    it.issues ? refusal(it.issues) : { ok: true, value: it.value }
  return 'then' in result ? result.then(parsed) : parsed(result)
}

const DESCRIBE = {
  target: 'draft-07',
  libraryOptions: {
    // zod drops the keys that it does not know, so the model is told to send none.
    override({ jsonSchema }: { jsonSchema: JsonObject }) {
      if (jsonSchema.type === 'object') jsonSchema.additionalProperties ??= false
    },
  },
}

const asJson = (value: unknown): JsonObject => JSON.parse(JSON.stringify(value))

export async function compileSchema(schema: object): Promise<CompiledSchema> {
  const isAiSdk = typeof schema === 'function' || Symbol.for('vercel.ai.schema') in schema
  if (!('~standard' in schema) && !isAiSdk) return compileJsonSchema(schema as JsonObject)

  const standard = (schema as Partial<StandardSchema>)['~standard']
  const parse = standard && ((value: unknown) => parseStandard(schema as StandardSchema, value))
  if (parse && standard.jsonSchema) return { json: asJson(standard.jsonSchema.input(DESCRIBE)), parse }
  // A vendor that can't describe itself still validates, and its errors tell the model what to send.
  if (parse && standard.vendor !== 'zod') return { json: { type: 'object' }, parse }

  // The AI SDK's own schemas, and those of zod's older and smaller builds.
  const { asSchema } = await import('@ai-sdk/provider-utils')
  const { jsonSchema, validate } = asSchema(schema as never)
  const json = asJson(await jsonSchema)
  if (parse) return { json, parse }
  if (!validate) return compileJsonSchema(json)
  return {
    json,
    async parse(value) {
      const result = await validate(value)
      return result.success
        ? { ok: true, value: result.value }
        : { ok: false, message: messageOf(result.error) }
    },
  }
}

/** A schema that names no dialect is 2020-12 to MCP, and draft 7 to many. Only these keywords need the former. */
const NEWER_KEYWORDS = /"(prefixItems|unevaluated\w+|dependent(Required|Schemas)|m(in|ax)Contains)":/

/**
 * Each schema is compiled apart, so that no two can clash over an `$id`. But to compile a dialect's own
 * schema costs ten times more, so one instance for each dialect examines them all.
 */
const examiners = new WeakMap<object, Pick<Ajv, 'validateSchema'>>()

async function compileJsonSchema(json: JsonObject): Promise<CompiledSchema> {
  const dialect = String(json.$schema ?? (NEWER_KEYWORDS.test(JSON.stringify(json)) && '2020-12'))
  const Ajv = dialect.includes('2020-12')
    ? (await import('ajv/dist/2020.js')).Ajv2020
    : dialect.includes('2019-09')
      ? (await import('ajv/dist/2019.js')).Ajv2019
      : (await import('ajv')).Ajv
  const options = { allErrors: true, strict: false, logger: false } as const
  const examiner = examiners.get(Ajv) ?? new Ajv(options)
  examiners.set(Ajv, examiner)
  examiner.validateSchema(json, true)

  const ajv = new Ajv({ ...options, validateSchema: false })
  ;(await import('ajv-formats')).default.default(ajv)
  const validate = ajv.compile(json)
  return {
    json,
    parse(value) {
      if (validate(value)) return { ok: true, value }
      const issues = (validate.errors ?? []).map(({ instancePath, message, params }) => {
        const detail = params.allowedValues?.join(', ') ?? params.additionalProperty
        return {
          path: instancePath.split('/').slice(1),
          message: detail ? `${message}: ${detail}` : `${message}`,
        }
      })
      return refusal(issues)
    },
  }
}
