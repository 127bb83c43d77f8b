import * as z from 'zod'
import { limitsShape } from '../application/shape.ts'
import { contractShape } from '../runtime/contract.ts'
import type { ListedRun } from '../runtime/views.ts'
import { streamEvents } from './events.ts'
import { move, moving } from './move.ts'
import { appIn, route, type Services } from './route.ts'
import { inRun, listedRun, pageSize, runResult, runView, status } from './schemas.ts'

const task = z.union([z.string(), contractShape()])
const limits = limitsShape.optional()

/** The store's summary of a run moves only with its status, so it lacks what a running one has spent. */
async function upToDate(run: ListedRun, { host }: Services): Promise<ListedRun> {
  const stored = run.status === 'running' && (await host.store.find(run.id))
  if (!stored) return run
  return host.lend(stored, ({ state }) => ({ ...run, usage: state.usage, updatedAt: state.activeAt }))
}

export const runRoutes = [
  route({
    name: 'start',
    at: 'POST /runs',
    summary: 'Start a run. The same id and task again gives that run, and starts nothing.',
    query: moving.query,
    body: { app: z.string().optional(), task, id: z.string().optional(), limits },
    reply: runResult,
    handle: move(async ({ app, task, id, limits }, services) =>
      services.driver.take(
        await services.runtime.run(appIn(services, app), task, { id, limits, detach: true }),
      ),
    ),
  }),
  route({
    name: 'list',
    at: 'GET /runs',
    summary: "List runs, newest first. For the next page, give the last run's id as `before`.",
    query: {
      status: status.optional(),
      app: z.string().optional(),
      search: z
        .string()
        .max(200)
        .optional()
        .describe("Text in the id, the app's id or the start of the task"),
      before: z.string().optional(),
      limit: pageSize(50),
    },
    reply: z.array(listedRun),
    handle: async (filter, services) =>
      Promise.all((await services.runtime.list(filter)).map((run) => upToDate(run, services))),
  }),
  route({
    name: 'show',
    at: 'GET /runs/:id',
    summary: 'Show a run, with its traces and candidates.',
    path: inRun,
    reply: runView,
    handle: ({ id }, { runtime }) => runtime.show(id),
  }),
  route({
    name: 'events',
    at: 'GET /runs/:id/events',
    summary: "Stream a run's events until it ends. `Last-Event-ID`, or else `after`, says where to go on.",
    path: inRun,
    query: { after: z.coerce.number().int().min(0).default(0) },
    reply: 'events',
    handle: streamEvents,
  }),
  route({
    ...moving,
    name: 'send',
    at: 'POST /runs/:id/send',
    summary: 'Add a follow-up turn. The same `turn` id again adds nothing.',
    body: { task, turn: z.string().optional(), limits },
    handle: move(async ({ id, task, turn, limits }, { runtime, driver }) =>
      driver.take(await runtime.send(id, task, { id: turn, limits, detach: true })),
    ),
  }),
  route({
    ...moving,
    name: 'resume',
    at: 'POST /runs/:id/resume',
    summary: 'Continue a stopped run, or give a failed one higher limits.',
    body: { limits },
    handle: move(async ({ id, limits }, { runtime, driver }) =>
      driver.take(await runtime.resume(id, { limits, detach: true })),
    ),
  }),
  route({
    name: 'stop',
    at: 'POST /runs/:id/stop',
    summary: 'Pause a run.',
    path: inRun,
    reply: runResult,
    handle: ({ id }, { runtime }) => runtime.stop(id),
  }),
  route({
    name: 'cancel',
    at: 'POST /runs/:id/cancel',
    summary: 'End a run and its whole tree, for good.',
    path: inRun,
    reply: runResult,
    handle: ({ id }, { runtime }) => runtime.cancel(id),
  }),
  route({
    name: 'rewind',
    at: 'POST /runs/:id/rewind',
    summary: 'Return a run to an earlier event. It never crosses an effect.',
    path: inRun,
    body: { to: z.int().min(1) },
    reply: runResult,
    handle: ({ id, to }, { runtime }) => runtime.rewind(id, { to }),
  }),
  route({
    name: 'fork',
    at: 'POST /runs/:id/fork',
    summary: 'Make a new run from the events up to one. It never crosses an effect.',
    path: inRun,
    body: { at: z.int().min(1), as: z.string().optional().describe("The new run's id") },
    reply: runResult,
    handle: ({ id, at, as }, { runtime }) => runtime.fork(id, { at, id: as }),
  }),
]
