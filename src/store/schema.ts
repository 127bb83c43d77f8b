import { PawlError } from '../core/errors.ts'

/** The version of all that a store holds: these tables, and the records in them. */
export const FORMAT_VERSION = 1

export const SCHEMA = `
CREATE TABLE runs (
  key     INTEGER PRIMARY KEY AUTOINCREMENT,
  id      TEXT NOT NULL UNIQUE,
  app     TEXT NOT NULL,
  task    TEXT NOT NULL,
  rollout INTEGER NOT NULL,
  status  TEXT NOT NULL,
  owner   TEXT,
  summary TEXT NOT NULL,
  notes   TEXT NOT NULL
);
CREATE INDEX runs_by_age ON runs (rollout, key);
CREATE INDEX runs_by_status ON runs (rollout, status, key);
CREATE INDEX runs_by_app ON runs (rollout, app, key);

-- The primary key is the lock: of two writers that saw the same last entry, one fails.
CREATE TABLE entries (
  run  INTEGER NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  seq  INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (run, seq)
);

CREATE TABLE blobs (
  hash TEXT PRIMARY KEY,
  body TEXT NOT NULL
);
CREATE TABLE blob_users (
  run  INTEGER NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  hash TEXT NOT NULL,
  PRIMARY KEY (run, hash)
);
CREATE INDEX blob_users_by_hash ON blob_users (hash);

-- Append-only logs that belong to no one run, such as an app's harness revisions.
CREATE TABLE logs (
  name TEXT NOT NULL,
  seq  INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (name, seq)
);
`

export function checkFormat(version: number, what: string): void {
  if (version <= FORMAT_VERSION) return
  throw new PawlError(
    'format_too_new',
    `${what} has format version ${version}, and this Pawl reads up to ${FORMAT_VERSION}.`,
    { hint: 'Upgrade pawl-agent.' },
  )
}
