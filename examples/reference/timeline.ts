import type { Database } from 'better-sqlite3'
import { type RunEvent, type RunEventProjector, sqliteProjector } from 'pawl-agent'

/** Follows each run in the site's database. It only appends, so an event projected twice would show. */
export function timelineProjector(site: Database): RunEventProjector {
  site.exec(
    'CREATE TABLE IF NOT EXISTS timeline (id INTEGER PRIMARY KEY, run TEXT NOT NULL, line TEXT NOT NULL)',
  )
  const append = site.prepare('INSERT INTO timeline (run, line) VALUES (?, ?)')
  const handleOf = site.prepare('SELECT handle FROM drafts WHERE id = ?').pluck()

  function lineOf(event: RunEvent): string | undefined {
    switch (event.type) {
      case 'tool.finished':
        return event.artifact && `${event.name} gave the artifact ${event.artifact.handle}`
      case 'progress.revised':
        return `Progress ${event.progress.revision}: ${event.progress.phase}`
      case 'candidate.submitted': {
        const { handle, parent } = event.ref
        return parent ? `${handle} was forked from ${handleOf.get(parent)}` : `${handle} was drafted`
      }
      case 'candidate.validated': {
        const { candidate, passed, results } = event.validation
        const faults = results.filter(({ verdict }) => verdict !== 'pass').map(({ rule_id }) => rule_id)
        return passed ? `${candidate} passed` : `${candidate} failed ${faults.join(', ')}`
      }
      case 'candidate.adopted':
        return `${event.candidate} was published`
      case 'run.rewound':
        return `Rewound to event ${event.to}`
      default:
        return undefined
    }
  }

  return sqliteProjector(site, (event) => {
    const line = lineOf(event)
    if (line) append.run(event.run, line)
  })
}

export function timelineOf(site: Database, run: string): string[] {
  return site
    .prepare<[string], string>('SELECT line FROM timeline WHERE run = ? ORDER BY id')
    .pluck()
    .all(run)
}
