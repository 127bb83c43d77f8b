import type { Context } from 'hono'
import * as z from 'zod'
import type { Application } from '../application/definition.ts'
import { choices, PawlError } from '../core/errors.ts'
import type { InboxItem } from '../inspect/inbox.ts'
import { parse } from '../runtime/contract.ts'
import type { Host } from '../runtime/host.ts'
import type { ApplicationRuntime } from '../runtime/runtime.ts'
import type { Driver } from './driver.ts'
import { bodyOf } from './guard.ts'

/** What every route works with. */
export interface Services {
  runtime: ApplicationRuntime
  host: Host
  driver: Driver
  /** By id. These are the only apps that a request can name. */
  apps: ReadonlyMap<string, Application>
  inbox(): Promise<InboxItem[]>
  onError(error: unknown): void
}

type Shape = z.ZodRawShape
type Parsed<S extends Shape> = z.output<z.ZodObject<S>>

/** One declaration both checks a request and documents it. */
export interface Route<Path extends Shape = Shape, Query extends Shape = Shape, Body extends Shape = Shape> {
  name: string
  /** Such as `GET /runs/:id`. */
  at: `${'GET' | 'POST'} /${string}`
  summary: string
  path?: Path
  query?: Query
  body?: Body
  reply: z.ZodType | 'events'
  handle(input: Parsed<Path> & Parsed<Query> & Parsed<Body>, services: Services, context: Context): unknown
}

type None = Record<never, never>

export function route<Path extends Shape = None, Query extends Shape = None, Body extends Shape = None>(
  declaration: Route<Path, Query, Body>,
): Route {
  return declaration as Route
}

export function addressOf({ at }: Route) {
  const [method, path] = at.split(' ') as [string, string]
  return { method, path: `/api${path}` }
}

export function handlerOf({ path = {}, query = {}, body, handle }: Route, services: Services) {
  const shapes = { path: z.object(path), query: z.strictObject(query), body: z.strictObject(body ?? {}) }
  return async (context: Context): Promise<Response> => {
    const fields = body ? await bodyOf(context.req.raw) : {}
    parse('body', shapes.body, fields)
    const input = {
      // As they were sent: zod's copy would drop a key named __proto__ from a task's inputs.
      ...(fields as object),
      ...parse('path', shapes.path, context.req.param()),
      ...parse('query', shapes.query, context.req.query()),
    }
    const reply = await handle(input, services, context)
    return reply instanceof Response ? reply : context.json(reply)
  }
}

/** With no id, the server's only app. */
export function appIn({ apps }: Services, id: string | undefined): Application {
  const app = id === undefined && apps.size === 1 ? [...apps.values()][0] : apps.get(id ?? '')
  if (app) return app
  const valid = choices(apps.keys())
  if (id === undefined) throw new PawlError('invalid_argument', `Name the app to run. ${valid}`)
  throw new PawlError('app_not_found', `This server was not started with the app "${id}". ${valid}`)
}
