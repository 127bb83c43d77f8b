import { openStore } from '../../src/store/open.ts'
import { type Target, table } from '../report.ts'
import { type Served, served, sideBySide, timed } from './served.ts'

const BATCH = 2000

/** One run is real, and the others are copies of its journal. */
async function filled(count: number): Promise<Served> {
  const server = await served()
  await server.complete('run-0', 1)
  const store = await openStore(server.store)
  const original = await store.find('run-0')
  if (!original) throw new Error('The first run is missing.')
  const { key, id: _, notes, ...summary } = original
  const commit = { entries: await store.read(key), summary, flush: false }
  for (let start = 1; start < count; start += BATCH) {
    const ids = Array.from({ length: Math.min(BATCH, count - start) }, (_, index) => `run-${start + index}`)
    await Promise.all(ids.map((id) => store.create(id, notes, commit)))
  }
  await store.close()
  return server
}

const REQUESTS: Record<string, string[]> = {
  'List the newest 50': ['runs'],
  'List the oldest 50': ['runs?before=run-50'],
  'List by status': ['runs?status=completed', 'runs?status=stopped', 'runs?status=blocked'],
  'Open a run': ['runs/run-7/timeline', 'runs/run-7'],
  'Open the inbox': ['inbox'],
}

export async function manyRuns(): Promise<Target[]> {
  const servers: [Served, Served] = [await filled(100), await filled(100_000)]
  const compare = (paths: string[], rounds: number) =>
    sideBySide(servers, rounds, ({ call }) => timed(() => Promise.all(paths.map((path) => call(path)))))

  const rows = []
  for (const [name, paths] of Object.entries(REQUESTS)) rows.push({ name, ...(await compare(paths, 200)) })
  const search = await compare(['runs?search=absent'], 10)
  await Promise.all(servers.map((server) => server.close()))

  table(
    ['Request', '100 runs, ms', '100,000 runs, ms', 'Ratio'],
    [...rows.map(({ name, cells }) => [name, ...cells]), ['Search that matches nothing', ...search.cells]],
  )
  return rows.map(({ name, ratio }) => [`${name}: 100,000 runs against 100`, ratio, 2])
}
