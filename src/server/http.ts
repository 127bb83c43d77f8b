import { fileURLToPath } from 'node:url'
import { serveStatic } from '@hono/node-server/serve-static'
import { Hono } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { failureOf, PawlError } from '../core/errors.ts'
import { decisionRoutes } from './decision-routes.ts'
import { bearer, contentPolicy, ownOrigin } from './guard.ts'
import { harnessRoutes } from './harness-routes.ts'
import { openApiDocument } from './openapi.ts'
import { addressOf, handlerOf, type Services } from './route.ts'
import { runRoutes } from './run-routes.ts'
import { viewRoutes } from './view-routes.ts'

const ROUTES = [...runRoutes, ...decisionRoutes, ...harnessRoutes, ...viewRoutes]
const PAGE = fileURLToPath(new URL('../../dist/web', import.meta.url))

/** Any other code is a refusal by the state of a run or a harness: 409. */
const STATUSES: [code: RegExp, status: ContentfulStatusCode][] = [
  [/^invalid_|^too_deep$/, 400],
  [/^unauthorized$/, 401],
  [/^foreign_/, 403],
  [/_not_found$/, 404],
  [/^too_large$/, 413],
  [/^internal_error$|_corrupt$/, 500],
  [/^store_|^runtime_closed$/, 503],
]

/** The page's own files hold no data, and are all that can be had without the token. */
export function httpApp(
  services: Services,
  { token, origins }: { token: string; origins: readonly URL[] },
): Hono {
  const app = new Hono()
  app.use(contentPolicy, ownOrigin(origins))
  app.use('/api/*', bearer(token))

  for (const route of ROUTES) {
    const { method, path } = addressOf(route)
    app.on(method, path, handlerOf(route, services))
  }
  app.get('/api/openapi.json', (context) => context.json(openApiDocument(ROUTES)))
  app.get('*', serveStatic({ root: PAGE }))
  app.all('*', ({ req }) => {
    throw new PawlError('route_not_found', `There is no ${req.method} ${req.path}.`, {
      hint: 'GET /api/openapi.json lists the routes.',
    })
  })

  return app.onError((thrown, context) => {
    const error = failureOf(thrown)
    const status = STATUSES.find(([code]) => code.test(error.code))?.[1] ?? 409
    // A caller that hangs up breaks its own request, and that is no fault of ours.
    if (status >= 500 && !context.req.raw.signal.aborted) services.onError(thrown)
    return context.json({ error }, status)
  })
}
