import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { execa } from 'execa'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { pagesFor } from '../docs/blocks.ts'
import { follow } from '../docs/follow.ts'

const PATIENCE = 30 * 60_000
const checkout = fileURLToPath(new URL('../..', import.meta.url))
const root = mkdtempSync(join(tmpdir(), 'pawl-install-'))
const clone = join(root, 'clone')
const { dependencies, devDependencies } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))

const env = {
  PAWL_MODEL: '',
  PAWL_BASE_URL: '',
  PAWL_STORE: '',
  npm_config_yes: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_better_sqlite3_local_prebuilds: root,
}
const at = (cwd) => execa({ cwd, env })

/** better-sqlite3 fetches its binary from GitHub, or else compiles for minutes. Its installer is offered ours. */
async function offerSqliteBinary() {
  const { platform, arch, versions } = process
  const name = `better-sqlite3-v${dependencies['better-sqlite3']}-node-v${versions.modules}-${platform}-${arch}.tar.gz`
  await at(
    join(checkout, 'node_modules/better-sqlite3'),
  )`tar czf ${join(root, name)} build/Release/better_sqlite3.node`
}

beforeAll(
  () => Promise.all([offerSqliteBinary(), at(root)`git clone --quiet ${checkout} ${clone}`]),
  PATIENCE,
)
afterAll(() => rmSync(root, { recursive: true, force: true }), PATIENCE)

const START = 'docs/getting-started.md'

/** Follows the manual's first page in an empty folder, and then runs what `pawl init --yaml` says to run. */
async function installAndRun(name, source) {
  const folder = join(root, name)
  mkdirSync(folder)
  const reach = Object.entries(process.env).filter(([name]) => /^npm_config_|_proxy$|_CERT/i.test(name))
  await follow(START, 'install', {
    folder,
    env: { ...Object.fromEntries(reach), ...env },
    replace: { 'git+URL': source },
  })

  const $ = at(folder)
  const { command } = JSON.parse((await $`npx pawl init --json --yaml`).stdout)
  expect((await $`sh -c ${command}`).stdout).toMatch(/^Order A-1042 has shipped/)
  return { folder, $ }
}

test('from a tarball it runs, and its types hold under --strict', {
  timeout: PATIENCE,
}, async () => {
  await at(clone)`npm ci --ignore-scripts`
  const { stdout } = await at(clone)`npm pack --silent --pack-destination ${root}`
  const { folder, $ } = await installAndRun('packed', join(root, stdout.split('\n').at(-1)))

  const tools = ['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`)
  await $`npm install ${tools}`
  copyFileSync(new URL('consumer.txt', import.meta.url), join(folder, 'consumer.mts'))
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    module: 'nodenext',
    target: 'es2022',
    types: ['node'],
    outDir: 'out',
  }
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ compilerOptions, files: ['consumer.mts', 'app.ts'] }),
  )
  await $`npx --no tsc`
  expect((await $`node out/consumer.mjs`).stdout).toBe('2')
})

test('from a git URL it runs', { timeout: PATIENCE }, async () => {
  await installAndRun('cloned', `git+${pathToFileURL(clone)}`)
})

test.each(pagesFor('install').filter((page) => page !== START))('%s can be followed', (page) =>
  follow(page, 'install'),
)
