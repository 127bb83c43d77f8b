import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url))

export interface Node {
  program: string
  /** better-sqlite3's native half, as built for this Node. */
  addon?: string
}

/** The Node of this major version: the running one, or else the `node` package's, kept in .cache/. */
export function nodeOf(major: number): Node {
  if (major === Number.parseInt(process.versions.node, 10)) return { program: process.execPath }
  const folder = here(`.cache/node-${major}`)
  const name = `node-linux-${process.arch}`
  const home = join(folder, 'node_modules', name)
  const source = here('../../node_modules/better-sqlite3')
  const { version } = JSON.parse(readFileSync(join(source, 'package.json'), 'utf8'))
  const build = join(folder, `better-sqlite3-${version}`)
  const addon = join(build, 'build/Release/better_sqlite3.node')
  const npm = (args: string[], env = {}) =>
    execFileSync('npm', args, { stdio: ['ignore', 'ignore', 2], env: { ...process.env, ...env } })

  if (!existsSync(addon)) {
    console.error(`Installing Node ${major}, and compiling SQLite for it. This takes two minutes, once.`)
    npm(['install', '--prefix', folder, `${name}@${major}`])
    cpSync(source, build, { recursive: true, filter: (path) => path !== join(source, 'build') })
    npm(['run', '--prefix', build, 'build-release'], { npm_config_nodedir: home })
  }
  return { program: join(home, 'bin/node'), addon }
}
