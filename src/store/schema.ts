import { PawlError } from '../core/errors.ts'

/** The version of all that a store holds: these tables, and the records in them. */
export const FORMAT_VERSION = 1

/** The two databases differ only in how they declare a key that is never used twice. */
export const tables = (serialKey: string) => `
CREATE TABLE runs (
  key        ${serialKey},
  id         TEXT NOT NULL UNIQUE,
  app        TEXT NOT NULL,
  task       TEXT NOT NULL,
  rollout    INTEGER NOT NULL,
  status     TEXT NOT NULL,
  owner      TEXT,
  asking     INTEGER NOT NULL,
  summary    TEXT NOT NULL,
  notes      TEXT NOT NULL,
  config     TEXT NOT NULL,   -- the config hash of its app
  projected  BIGINT,          -- its projector's cursor, if it has a projector
  changed    BIGINT NOT NULL, -- the last entry that changed its lifecycle or brought a decision; on SQLite, or was flushed
  changed_at BIGINT NOT NULL,
  knocks     BIGINT NOT NULL DEFAULT 0, -- the appends that others have lost to its owner
  due_at     BIGINT           -- when a worker should next look at it; 0 is at once
);
CREATE INDEX runs_by_age ON runs (rollout, key);
CREATE INDEX runs_by_status ON runs (rollout, status, key);
CREATE INDEX runs_by_app ON runs (rollout, app, key);
CREATE INDEX runs_asking ON runs (rollout, key) WHERE asking = 1;
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
CREATE INDEX runs_due ON runs (config, due_at, key) WHERE due_at IS NOT NULL;

-- The primary key is the lock: of two writers that saw the same last entry, one fails.
CREATE TABLE entries (
  run      BIGINT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  seq      BIGINT NOT NULL,
  checksum BIGINT NOT NULL,
  body     TEXT NOT NULL,
  PRIMARY KEY (run, seq)
);

CREATE TABLE blobs (
  hash TEXT PRIMARY KEY,
  body TEXT NOT NULL
);
CREATE TABLE blob_users (
  run  BIGINT NOT NULL REFERENCES runs (key) ON DELETE CASCADE,
  hash TEXT NOT NULL CONSTRAINT blob_in_use REFERENCES blobs (hash) DEFERRABLE INITIALLY DEFERRED,
  PRIMARY KEY (run, hash)
);
CREATE INDEX blob_users_by_hash ON blob_users (hash);

-- Append-only logs that belong to no one run, such as an app's harness revisions.
CREATE TABLE logs (
  name     TEXT NOT NULL,
  seq      BIGINT NOT NULL,
  checksum BIGINT NOT NULL,
  body     TEXT NOT NULL,
  run      BIGINT REFERENCES runs (key) ON DELETE CASCADE, -- the run that it quotes, if any
  PRIMARY KEY (name, seq)
);
CREATE INDEX logs_by_run ON logs (run) WHERE run IS NOT NULL;
`

export const SCHEMA = `${tables('INTEGER PRIMARY KEY AUTOINCREMENT')}
CREATE INDEX runs_by_id_again ON runs (id); -- see cross-check.ts
`

export function checkFormat(version: number, what: string): void {
  if (version <= FORMAT_VERSION) return
  throw new PawlError(
    'format_too_new',
    `${what} has format version ${version}, and this Pawl reads up to ${FORMAT_VERSION}.`,
    { hint: 'Upgrade pawl-agent.' },
  )
}
