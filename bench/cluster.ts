import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import pg from 'pg'
import type { Lender } from './trials.ts'

const script = fileURLToPath(new URL('../scripts/postgres.sh', import.meta.url))

const STORED = 'SELECT sum(pg_total_relation_size(relid)) AS n FROM pg_stat_user_tables'
const LOGGED = "SELECT pg_current_wal_lsn() - '0/0' AS n"

export async function ask(url: string, sql: string): Promise<number> {
  const client = new pg.Client(url)
  await client.connect()
  const { rows } = await client.query(sql).finally(() => client.end())
  return Number(rows[0]?.n)
}

/** A PostgreSQL server with default settings, which ends with this process. Gives its URL and its pid. */
export function startCluster(): { url: string; pid: number } {
  const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const url = execFileSync(script, ['create', folder], { encoding: 'utf8' }).trim()
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))
  process.on('exit', () => {
    execFileSync(script, ['crash', folder])
    rmSync(folder, { recursive: true })
  })
  return { url, pid: Number.parseInt(readFileSync(join(folder, 'data/postmaster.pid'), 'utf8'), 10) }
}

/** Each trial has a database of its own. What it wrote is the server's log, and what it stored, tables and indexes. */
export function onPostgres({ url, pid }: ReturnType<typeof startCluster>): Lender {
  const store = { database: new URL('trial', url).href, serverPid: pid }
  return async (trial) => {
    await ask(url, 'CREATE DATABASE trial')
    const logged = await ask(url, LOGGED)
    const cost = trial(store)
    const writtenMb = ((await ask(url, LOGGED)) - logged) / 1e6
    const diskMb = (await ask(store.database, STORED)) / 1e6
    await ask(url, 'DROP DATABASE trial WITH (FORCE)')
    return { ...cost, writtenMb, diskMb }
  }
}
