// Times one scene, in an empty folder. Usage: node --expose-gc trial.mjs JSON. It sends its parent what it found.
import { cpSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { loadApplication } from '../../dist/index.js'
import { growthOf, MOST_GROWTH } from './growth.mjs'
import { scenes } from './scenes.mjs'
import { surfaces, used } from './surfaces.mjs'
import { APP, verbs } from './verbs.mjs'

const { name, sizes, rounds, chosen } = JSON.parse(process.argv[2])
const scene = scenes[name]
const offered = {}

async function on(surface, app, work) {
  const opened = await surfaces[surface](app)
  try {
    offered[surface] ??= await opened.offered()
    return await work(opened.call)
  } finally {
    await opened.close()
  }
}

/** Leaves the scene in a folder, with its store set aside, so that each call can have a fresh copy. */
async function build(size) {
  const folder = resolve(`../${size}`)
  mkdirSync(folder)
  process.chdir(folder)
  const options = scene.options?.(size)
  const source = JSON.stringify(new URL('app.mjs', import.meta.url))
  writeFileSync(APP, `import { appOf } from ${source}\nexport default appOf(${JSON.stringify(options)})`)
  const app = await loadApplication(APP)
  const built = await on('library', app, (call) => scene.build(call, app, size))
  writeFileSync('task.txt', built.task ?? '')
  cpSync('.pawl', 'built', { recursive: true })
  return { ...built, folder, size, options, app }
}

const stored = () =>
  readdirSync('.pawl').reduce((bytes, file) => bytes + statSync(join('.pawl', file)).size, 0)

/** The CPU milliseconds of one call on a runtime that has just opened, and the bytes that it adds to the store. */
async function once(verb, surface, it) {
  process.chdir(it.folder)
  rmSync('.pawl', { recursive: true })
  mkdirSync('.pawl')
  if (!verb.onEmptyStore) cpSync('built', '.pawl', { recursive: true })
  const prepared = verb.prepare && (await on('library', it.app, (call) => verb.prepare(call, it)))
  const before = stored()
  const cpu = await on(surface, it.app, async (call) => {
    globalThis.gc({ type: 'minor' })
    const start = process.cpuUsage()
    await verb[surface](call, { ...it, ...prepared })
    const { user, system } = process.cpuUsage(start)
    return (user + system) / 1000
  })
  return { cpu, disk: stored() - before }
}

const built = []
for (const size of sizes) built.push(await build(size))
// Only what is timed counts as covered.
used.clear()

/** Compiling, collecting and other programs only ever add time, so the least of several rounds is the truest. */
async function least(verb, surface) {
  const costs = built.map(() => ({ cpu: Infinity }))
  // A steep case gets more rounds, at every size: noise then goes, and real growth stays.
  const enough = (round) => round >= (growthOf(costs, 'cpu') > 0.75 * MOST_GROWTH ? 3 * rounds : rounds)
  for (let round = 0; !enough(round); round++) {
    for (const [index, it] of [...built.entries()].reverse()) {
      const cost = await once(verb, surface, it)
      if (cost.cpu < costs[index].cpu) costs[index] = cost
    }
  }
  return costs
}

const cases = []
for (const { verb, surface } of chosen)
  cases.push({ verb, surface, costs: await least(verbs[verb], surface) })
const names = Object.entries(offered).flatMap(([surface, names]) => names.map((it) => `${surface} ${it}`))
process.send({ cases, used: [...used], offered: names }, () => process.exit())
