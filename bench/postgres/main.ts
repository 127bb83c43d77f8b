/** Usage: npm run bench -- postgres [--rounds N]. It starts a cluster of its own, and needs Linux and PostgreSQL. */
import { execFileSync, execSync, spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { loadavg, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import pg from 'pg'
import { median, table, targets } from '../report.ts'
import { takeoverSeconds } from './takeover.ts'

const CONCURRENT = { runs: 200, steps: 10 }
const LONG = { runs: 1, steps: 1000 }
const CONTENDERS = [
  { name: 'DBOS', program: 'dbos.mjs' },
  { name: 'Pawl, read tool', program: 'pawl.mjs', variant: 'read' },
  { name: 'Pawl, write tool', program: 'pawl.mjs', variant: 'write' },
  { name: 'Pawl, write tool, through a worker', program: 'pawl.mjs', variant: 'write worker' },
]

const here = (file: string) => fileURLToPath(new URL(file, import.meta.url))
const { values } = parseArgs({ options: { rounds: { type: 'string', default: '5' } }, strict: false })
if (!existsSync(here('node_modules')))
  execSync('npm ci --loglevel=error', { cwd: here('.'), stdio: ['ignore', 2, 2] })

const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
const cluster = (verb: string) =>
  execFileSync(here('../../scripts/postgres.sh'), [verb, folder], { encoding: 'utf8' })
const url = cluster('create').trim()
const client = new pg.Client(url)
const one = async (sql: string, ...parameters: string[]) =>
  Number((await client.query(sql, parameters)).rows[0].n)
let schemas = 0

/** One fresh process. Gives its wall and CPU milliseconds, unless it was meant to die. */
function trial(program: string, settings: Record<string, unknown>): { wall: number; cpu: number } {
  const { status, signal, stdout, stderr } = spawnSync(
    process.execPath,
    [here(program), JSON.stringify({ url, ...settings })],
    { encoding: 'utf8' },
  )
  if (settings.halt === 'die' ? signal !== 'SIGKILL' : status !== 0)
    throw new Error(`${program} failed.\n${stderr}`)
  return JSON.parse(stdout || '{}')
}

/** What the schema holds, with its indexes and its empty tables. */
async function footprint(schema: string) {
  const { rows } = await client.query(
    "SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables WHERE schemaname = $1",
    [schema],
  )
  const total = (each: (name: string) => string) =>
    one(`SELECT ${rows.map(({ name }) => each(name)).join(' + ')} AS n`)
  return {
    rows: await total((name) => `(SELECT count(*) FROM ${name})`),
    bytes: await total((name) => `pg_total_relation_size('${name}')`),
  }
}

/** The CPU milliseconds of the server's sessions that have ended, which Linux counts in ticks of 10. */
async function serverCpu(): Promise<number> {
  await sleep(500)
  const pid = Number.parseInt(readFileSync(join(folder, 'data/postmaster.pid'), 'utf8'), 10)
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ').slice(15, 17)
  return 10 * (Number(user) + Number(system))
}

async function round({ program, variant }: (typeof CONTENDERS)[number]) {
  const logged = () => one("SELECT pg_current_wal_lsn() - '0/0' AS n")
  const [busy, long] = [`trial${++schemas}`, `trial${++schemas}`]
  // A trial with no runs makes the tables, so that what they cost is not charged to the steps.
  trial(program, { schema: busy, variant: variant?.split(' ')[0], runs: 0, steps: 0 })
  const before = { ...(await footprint(busy)), log: await logged(), server: await serverCpu() }
  const { wall, cpu } = trial(program, { schema: busy, variant, ...CONCURRENT })
  const after = { ...(await footprint(busy)), log: await logged(), server: await serverCpu() }
  const steps = CONCURRENT.runs * CONCURRENT.steps
  const perStep = (key: keyof typeof before) => (after[key] - before[key]) / steps

  trial(program, { schema: long, variant: variant?.split(' ')[0], ...LONG, halt: 'die' })
  const resume = trial(program, { schema: long, variant, ...LONG, halt: 'time' }).wall
  const rate = (1000 * CONCURRENT.runs) / wall
  return {
    rate,
    cpu: cpu / steps,
    resume,
    rows: perStep('rows'),
    bytes: perStep('bytes'),
    log: perStep('log'),
    server: perStep('server'),
  }
}

try {
  await client.connect()
  const rounds = CONTENDERS.map((): Awaited<ReturnType<typeof round>>[] => [])
  for (let n = 0; n < Number(values.rounds); n++) {
    for (const [index, contender] of CONTENDERS.entries()) rounds[index]?.push(await round(contender))
  }
  const of = (index: number, key: keyof (typeof rounds)[0][0]) =>
    median(rounds[index]?.map((it) => it[key]) ?? [])

  const version = await one("SELECT current_setting('server_version_num')::int / 10000 AS n")
  console.log(
    `PostgreSQL ${version}, every commit flushed. Scripted model. Load average ${loadavg()[1]?.toFixed(1)}.`,
  )
  table(
    [
      '',
      'Runs/s, 200 at once',
      'Node CPU ms/step',
      'Server CPU ms/step',
      'Resume ms',
      'Rows/step',
      'Bytes/step',
      'WAL bytes/step',
    ],
    CONTENDERS.map(({ name }, index) => [
      name,
      of(index, 'rate').toFixed(0),
      of(index, 'cpu').toFixed(2),
      of(index, 'server').toFixed(2),
      of(index, 'resume').toFixed(0),
      of(index, 'rows').toFixed(1),
      of(index, 'bytes').toFixed(0),
      of(index, 'log').toFixed(0),
    ]),
  )
  targets([
    ['Time for 200 runs, read tool ÷ DBOS', of(0, 'rate') / of(1, 'rate'), 0.5],
    ['Time for 200 runs, write tool ÷ DBOS', of(0, 'rate') / of(2, 'rate'), 0.5],
    ['Resume after 1,000 steps, read tool ÷ DBOS', of(1, 'resume') / of(0, 'resume'), 0.2],
    ['Resume after 1,000 steps, write tool ÷ DBOS', of(2, 'resume') / of(0, 'resume'), 0.2],
    ["Seconds until a killed worker's runs all go on", await takeoverSeconds(url), 15],
  ])
} finally {
  await client.end()
  cluster('crash')
  rmSync(folder, { recursive: true })
}
