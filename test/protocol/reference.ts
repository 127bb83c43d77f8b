import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { scriptedModel } from 'pawl-agent/testing'
import { announcer } from '../../examples/reference/app.ts'
import { SCRIPT } from '../../examples/reference/script.ts'
import { timelineOf } from '../../examples/reference/timeline.ts'

export { TASK } from '../../examples/reference/app.ts'
export const RUN = 'lantern'

/** The reference app on a site in `folder`. Its tool and its check leave a line there each time they run. */
export function watchedApp(folder) {
  const site = new Sqlite(join(folder, 'site.db'))
  site.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF')
  const app = { ...announcer(site), model: scriptedModel(SCRIPT) }
  const log = join(folder, 'calls')
  const logged =
    (original, lineOf) =>
    (...input) => {
      appendFileSync(log, `${lineOf(...input)}\n`)
      return original(...input)
    }
  const [grounded, ...checks] = app.checks
  app.tools = { facts: { ...app.tools.facts, run: logged(app.tools.facts.run, () => 'facts') } }
  app.checks = [
    { ...grounded, fn: logged(grounded.fn, ({ candidate }) => `check ${candidate.handle}`) },
    ...checks,
  ]

  const world = () => ({
    calls: readFileSync(log, 'utf8').trim().split('\n'),
    drafts: site.prepare('SELECT handle FROM drafts ORDER BY handle').pluck().all(),
    posts: site.prepare('SELECT body FROM posts').pluck().all(),
    timeline: timelineOf(site, RUN),
  })
  return { app, site, world }
}
