import * as z from 'zod'
import { cycleViews } from '../inspect/cycles.ts'
import { raceView } from '../inspect/races.ts'
import { appIn, route, type Services } from './route.ts'
import { by, harnessStatus, view } from './schemas.ts'

const path = { app: z.string() }
const NEWEST = 50

const activityOf = (services: Services, app: string) =>
  services.runtime.harness.activity(appIn(services, app))
const newest = <T>(all: T[]) => all.slice(-NEWEST).reverse()

export const harnessRoutes = [
  route({
    name: 'harnessStatus',
    at: 'GET /apps/:app/harness',
    summary: "The revisions of an app's harness: those in force, those certified, and their history.",
    path,
    reply: harnessStatus,
    handle: ({ app }, services) => services.runtime.harness.status(appIn(services, app)),
  }),
  route({
    name: 'harnessDiff',
    at: 'GET /apps/:app/harness/diff/:revision',
    summary: 'What a revision changes.',
    path: { ...path, revision: z.string() },
    reply: z.array(z.object({ target: z.string(), before: z.string(), after: z.string() })),
    handle: ({ app, revision }, services) => services.runtime.harness.diff(appIn(services, app), revision),
  }),
  route({
    name: 'harnessApply',
    at: 'POST /apps/:app/harness/apply',
    summary: 'Give new runs a certified revision.',
    path,
    body: {
      revision: z.string(),
      allowScripts: z.boolean().optional().describe('A person has read its scripts'),
      by,
    },
    reply: harnessStatus,
    handle({ app, revision, ...options }, services) {
      const { model, baseUrl } = services.host
      return services.runtime.harness.apply(appIn(services, app), revision, { ...options, model, baseUrl })
    },
  }),
  route({
    name: 'harnessRollback',
    at: 'POST /apps/:app/harness/rollback',
    summary: 'Undo the last apply.',
    path,
    body: { by },
    reply: harnessStatus,
    handle: ({ app, by }, services) => services.runtime.harness.rollback(appIn(services, app), { by }),
  }),
  route({
    name: 'evals',
    at: 'GET /apps/:app/evals',
    summary: `An app's newest ${NEWEST} evals.`,
    path,
    reply: z.array(view),
    handle: async ({ app }, services) => newest((await activityOf(services, app)).evals),
  }),
  route({
    name: 'races',
    at: 'GET /apps/:app/races',
    summary: `An app's newest ${NEWEST} races, with each edit's evidence so far.`,
    path,
    reply: z.array(view),
    handle: async ({ app }, services) => newest((await activityOf(services, app)).races).map(raceView),
  }),
  route({
    name: 'cycles',
    at: 'GET /apps/:app/cycles',
    summary: `An app's newest ${NEWEST} in-run cycles.`,
    path,
    reply: z.array(view),
    handle: async ({ app }, services) => newest(cycleViews(await activityOf(services, app))),
  }),
]
