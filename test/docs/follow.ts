import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { startModelServer } from 'pawl-agent/testing'
import { expect, onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { STARTERS } from '../../src/cli/starter.ts'
import { eventsOf, openRuntime, scratch } from '../support/runtime.ts'
import { blocksOf, commandsOf, root } from './blocks.ts'
import { settingOf } from './settings.ts'
import { openShell } from './shell.ts'

/** What the manual's shorter examples take as given: the app that `pawl init` writes, and an open runtime. */
export const GIVEN = {
  ...STARTERS.typescript,
  'given.ts': `import { ApplicationRuntime } from 'pawl-agent'
    import app from './app.ts'
    export const runtime = await ApplicationRuntime.open({ applications: [app] })
    export { app }`,
}

/** A `ts` block with no file name, as a whole program with the same line numbers. */
export function programOf({ text }) {
  const missing = ['app', 'runtime'].filter((name) => !new RegExp(`(const|import) ${name}\\b`).test(text))
  return `import { ${missing} } from './given.ts'; ${text}`
}

export function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(resolve(folder, name)), { recursive: true })
    writeFileSync(resolve(folder, name), text)
  }
}

/** An empty folder, in which the built package and all that it has installed can be found. */
export function linkedFolder() {
  const above = scratch()
  const folder = join(above, 'project')
  symlinkSync(join(root, 'node_modules'), join(above, 'node_modules'))
  mkdirSync(join(folder, 'node_modules/.bin'), { recursive: true })
  symlinkSync(root, join(folder, 'node_modules/pawl-agent'))
  const command = `#!/bin/sh\nexec node '${join(root, 'dist/cli/main.js')}' "$@"`
  writeFileSync(join(folder, 'node_modules/.bin/pawl'), command, { mode: 0o755 })
  write(folder, { 'package.json': '{ "type": "module" }' })
  return folder
}

/** Every model that an example names is this server, and it sees none of the developer's keys. */
async function standIn(model) {
  const server = await startModelServer((request) =>
    request.system.includes('"verdict"') ? '{"verdict":"pass","reason":"It is."}' : model(request),
  )
  onTestFinished(() => server.close())
  const hosts = ['PAWL', 'OPENAI', 'ANTHROPIC', 'GOOGLE_GENERATIVE_AI', 'DEEPSEEK']
  return {
    ...Object.fromEntries(hosts.map((host) => [`${host}_BASE_URL`, server.url])),
    DEEPSEEK_API_KEY: 'none',
  }
}

/**
 * Does what a page shows, from top to bottom in one folder: its blocks that need nothing, and those of this `kind`.
 * The setting gives what a reader would bring: `files`, variables in `env`, a `model`'s script, and what to `replace`
 * in the examples. A block that names one of those files is its start. `after` checks what came of it all.
 */
export async function follow(page, kind, more = {}) {
  const usual = await settingOf(page)
  const setting = { ...usual, ...more, replace: { ...usual.replace, ...more.replace } }
  const { folder = linkedFolder(), given = GIVEN, files = {}, replace = {}, model, before, after } = setting
  const bins = [folder, root].map((it) => join(it, 'node_modules/.bin'))
  const env = {
    PATH: [...bins, process.env.PATH].join(':'),
    HOME: process.env.HOME,
    // `npx` must never fetch a package of the same name.
    npm_config_yes: 'false',
    npm_config_update_notifier: 'false',
    npm_config_loglevel: 'error',
    ...(await standIn(model)),
    ...usual.env,
    ...more.env,
  }
  const type = openShell(folder, env)
  const contents = (name) => readFileSync(resolve(folder, name), 'utf8')
  const filledIn = (text) =>
    Object.entries(replace).reduce((it, [from, to]) => it.replaceAll(from, () => to), text)
  write(folder, { ...given, ...files })
  await before?.(type)

  const blocks = blocksOf(page).filter(({ needs }) => !needs || needs === kind)
  for (const block of blocks) {
    const [{ language, line }, text, file] = [block, filledIn(block.text), block.file && filledIn(block.file)]
    const users = JSON.stringify([
      blocks.map((it) => it !== block && it.text),
      Object.values(files).filter((it) => typeof it === 'string'),
      String(after),
    ])
    if (file && !users.includes(block.file.split('/').at(-1))) throw new Error(`Nothing uses ${page}:${line}`)

    if (language === 'diff') write(folder, { [file]: patched(contents(file), text) })
    else if (file) write(folder, { [file]: text + (files[file] ?? '') })
    else if (language === 'sh' || language === 'console') {
      for (const { command, shown } of commandsOf({ language, text })) await type(command, shown)
    } else if (language === 'ts') {
      write(folder, { [`line-${line}.ts`]: programOf({ text }) })
      await type(`jiti line-${line}.ts`)
    } else if (language === 'yaml') {
      const least = {
        id: `line-${line}`,
        version: '1',
        model: 'any',
        roles: { main: { instructions: 'Work.' } },
      }
      write(folder, { [`line-${line}.json`]: JSON.stringify({ ...least, ...parse(text) }) })
      await type(`pawl run line-${line}.json Go`)
    } else throw new Error(`Nothing runs ${page}:${line}. Name the file that it is, or mark it as text.`)
  }
  await after?.({ type, contents, folder })
  await expectNoFailure(env.PAWL_STORE ?? join(folder, '.pawl/pawl.db'))
}

function patched(text, diff) {
  const without = (sign) => diff.replace(new RegExp(`^\\${sign}.*\n`, 'gm'), '').replace(/^./gm, '')
  expect(text).toContain(without('+'))
  return text.replace(without('+'), () => without('-'))
}

/** A run that fails does not throw, and a tool that fails does not fail its run. */
async function expectNoFailure(store) {
  if (!store.includes('://') && !existsSync(store)) return
  const runtime = await openRuntime({ store })
  for (const { id } of await runtime.list()) {
    const events = await eventsOf(runtime, id)
    expect(events.filter(({ error, outcome }) => error || outcome?.ok === false)).toEqual([])
  }
}
