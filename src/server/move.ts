import type { Context } from 'hono'
import * as z from 'zod'
import { findRun, withJournal } from '../runtime/host.ts'
import type { RunResult } from '../runtime/result.ts'
import { currentResult } from '../runtime/views.ts'
import type { Services } from './route.ts'
import { inRun, runResult } from './schemas.ts'

const wait = z.stringbool().optional().describe('true: reply once the run has ended, waits or is stopped')

/** What the routes that may set a run moving have in common. */
export const moving = { path: inRun, query: { wait }, reply: runResult }

/** Replies with what `act` gives or, if the caller will wait, with where the run comes to rest. */
export function move<Input extends { wait?: boolean }>(
  act: (input: Input, services: Services) => Promise<RunResult<unknown>>,
) {
  return async (input: Input, services: Services, context: Context) => {
    const { runtime, host, driver } = services
    const result = await act(input, services)
    if (!input.wait || (result.status !== 'queued' && result.status !== 'running')) return result
    // Work in this process tells of its own end. Work elsewhere must be polled.
    if (driver.isDriving(result.id)) await driver.drive(result.id)
    const after = await host.store.length((await findRun(host, result.id)).key)
    for await (const _ of runtime.events(result.id, { after, follow: true, signal: context.req.raw.signal }));
    return withJournal(host, result.id, (journal) => currentResult(host, journal))
  }
}
