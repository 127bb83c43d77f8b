import { createRequire } from 'node:module'
import * as z from 'zod'
import { addressOf, type Route } from './route.ts'
import { named, refusal } from './schemas.ts'

const uri = (id: string) => `#/components/schemas/${id}`
const asJson = (schema: z.ZodType) => ({ 'application/json': { schema: schemaOf(schema) } })

export function openApiDocument(routes: readonly Route[]) {
  const paths: Record<string, object> = {}
  for (const route of routes) {
    const { method, path } = addressOf(route)
    const template = path.replace(/:(\w+)/g, '{$1}')
    paths[template] = { ...paths[template], [method.toLowerCase()]: operationOf(route) }
  }
  const { version } = createRequire(import.meta.url)('../../package.json')
  const schemas = Object.entries(z.toJSONSchema(named, { io: 'input', uri }).schemas).map(
    ([id, { $id: _, $schema: __, ...schema }]) => [id, schema],
  )
  return {
    openapi: '3.1.0',
    info: { title: 'Pawl', version },
    security: [{ token: [] }],
    paths,
    components: {
      schemas: Object.fromEntries(schemas),
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  }
}

function operationOf({ name, summary, path, query, body, reply }: Route) {
  const fields = body && z.strictObject(body)
  const answers =
    reply === 'events'
      ? {
          200: { description: 'One JSON event a message', content: { 'text/event-stream': {} } },
          204: { description: 'The run has ended, and has no later event' },
        }
      : { 200: { description: 'Done', content: asJson(reply) } }
  return {
    operationId: name,
    summary,
    parameters: [...parametersOf('path', path), ...parametersOf('query', query)],
    requestBody: fields && { required: !fields.safeParse({}).success, content: asJson(fields) },
    responses: { ...answers, default: { description: 'Refused', content: asJson(refusal) } },
  }
}

function parametersOf(place: 'path' | 'query', shape: z.ZodRawShape = {}) {
  return Object.entries(shape).map(([name, schema]) => ({
    name,
    in: place,
    required: !z.safeParse(schema, undefined).success,
    schema: schemaOf(schema as z.ZodType, 'output'),
  }))
}

function schemaOf(schema: z.ZodType, io: 'input' | 'output' = 'input'): object {
  const id = named.get(schema)?.id
  if (id) return { $ref: uri(id) }
  if (schema instanceof z.ZodArray) return { type: 'array', items: schemaOf(schema.element as z.ZodType) }
  const { $schema: _, $defs: __, ...json } = z.toJSONSchema(schema, { io })
  // The only schema here that refers to itself is "any JSON value", and the empty schema says the same.
  return JSON.parse(JSON.stringify(json, (key, value) => (key === '$ref' ? undefined : value)))
}
