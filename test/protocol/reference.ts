import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { scriptedModel } from 'pawl-agent/testing'
import { announcer } from '../../examples/reference/app.ts'
import { SCRIPT } from '../../examples/reference/script.ts'
import { timelineOf } from '../../examples/reference/timeline.ts'

export { TASK } from '../../examples/reference/app.ts'
export const RUN = 'lantern'

/** A trigger fires inside the statement's transaction, and so just before its commit. */
function straddle(site, reach, service, method, table) {
  const original = service[method]
  let touched = false
  site.function(`touch_${table}`, () => {
    touched = true
    reach(`before ${table}`)
  })
  site.exec(`CREATE TEMP TRIGGER on_${table} AFTER INSERT ON ${table} BEGIN SELECT touch_${table}(); END`)
  service[method] = (...input) => {
    touched = false
    const result = original(...input)
    if (touched) reach(`after ${table}`)
    return result
  }
}

/**
 * The reference app on a site in `folder`. Its tool and its check leave a line there each time they run, and
 * `reach` is called on both sides of each of the site's commits.
 */
export function watchedApp(folder, reach = (_) => {}) {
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
  straddle(site, reach, app.services.candidates, 'put', 'drafts')
  straddle(site, reach, app.services.candidates, 'adopt', 'posts')
  straddle(site, reach, app.services.projector, 'project', 'timeline')

  const world = () => ({
    calls: readFileSync(log, 'utf8').trim().split('\n'),
    drafts: site.prepare('SELECT handle FROM drafts ORDER BY handle').pluck().all(),
    posts: site.prepare('SELECT body FROM posts').pluck().all(),
    timeline: timelineOf(site, RUN),
  })
  return { app, site, world }
}
