import * as z from 'zod'
import { findBody } from '../inspect/bodies.ts'
import { effectsOf } from '../inspect/effects.ts'
import { stepOf } from '../inspect/request.ts'
import { timelineOf } from '../inspect/timeline.ts'
import { route } from './route.ts'
import { count, inboxItem, inRun, pageSize, view } from './schemas.ts'

const page = { before: count.optional().describe('Only those before this step'), limit: pageSize(100) }

export const viewRoutes = [
  route({
    name: 'apps',
    at: 'GET /apps',
    summary: 'List the apps that this server runs.',
    reply: z.array(z.object({ id: z.string(), version: z.string() })),
    handle: (_, { apps }) => [...apps.values()].map(({ id, version }) => ({ id, version })),
  }),
  route({
    name: 'inbox',
    at: 'GET /inbox',
    summary: 'List the approvals, questions and unknown outcomes that wait for a person.',
    reply: z.array(inboxItem),
    handle: (_, { inbox }) => inbox(),
  }),
  route({
    name: 'timeline',
    at: 'GET /runs/:id/timeline',
    summary: "A page of a run's steps, in words.",
    path: inRun,
    query: { ...page, trace: z.string().optional() },
    reply: view,
    handle: ({ id, ...query }, { host }) => timelineOf(host, id, query),
  }),
  route({
    name: 'step',
    at: 'GET /runs/:id/steps/:seq',
    summary: 'One event, and the exact model request behind it.',
    path: { ...inRun, seq: count },
    reply: view,
    handle: ({ id, seq }, { host }) => stepOf(host, id, seq),
  }),
  route({
    name: 'effects',
    at: 'GET /runs/:id/effects',
    summary: "A run's effects and rewind barriers, newest first.",
    path: inRun,
    query: page,
    reply: z.array(view),
    handle: ({ id, ...query }, { host }) => effectsOf(host, id, query),
  }),
  route({
    name: 'body',
    at: 'GET /runs/:id/bodies/:handle',
    summary: 'The text of a candidate or an artifact.',
    path: { ...inRun, handle: z.string() },
    reply: z.object({ content: z.string() }),
    handle: ({ id, handle }, { host }) => findBody(host, id, handle),
  }),
]
