import type { Database } from 'better-sqlite3'
import type { CandidateRepository } from 'pawl-agent'

/** Keeps drafts in the site's own database. To adopt one is to publish it as a post. */
export function draftRepository(site: Database): CandidateRepository {
  site.exec(`
    CREATE TABLE IF NOT EXISTS drafts (id TEXT PRIMARY KEY, handle TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS posts (id INTEGER PRIMARY KEY, operation TEXT NOT NULL UNIQUE, body TEXT NOT NULL)`)
  const save = site.prepare('INSERT OR IGNORE INTO drafts VALUES (?, ?, ?)')
  const read = site.prepare<[string], string>('SELECT body FROM drafts WHERE id = ?').pluck()
  const publish = site.prepare(
    'INSERT OR IGNORE INTO posts (operation, body) SELECT ?, body FROM drafts WHERE id = ?',
  )
  const postOf = site.prepare('SELECT id AS post FROM posts WHERE operation = ?')

  return {
    put: ({ id, handle }, content) => save.run(id, handle, content),
    get: ({ id }) => read.get(id),
    // After a crash this is called again with the same operation id, and the unique column drops the repeat.
    adopt({ id }, operationId) {
      publish.run(operationId, id)
      return postOf.get(operationId)
    },
  }
}
