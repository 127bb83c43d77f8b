/** Usage: npm run bench -- [SECTION...] [its flags]. A section is a folder here that has a main.ts. */
import { execSync, spawnSync } from 'node:child_process'
import { existsSync, readdirSync, statSync } from 'node:fs'
import { cpus } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

const folder = fileURLToPath(new URL('.', import.meta.url))
const sections = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'main.ts')))
const words = process.argv.slice(2)
const firstFlag = words.findIndex((word) => word.startsWith('-'))
const flags = firstFlag < 0 ? [] : words.splice(firstFlag)

const unknown = words.find((word) => !sections.includes(word))
if (unknown) {
  console.error(`There is no section "${unknown}". Choose from: ${sections.join(', ')}.`)
  process.exit(2)
}

/** A section whose packages are large keeps its own list of them. */
function install(section: string): void {
  const cwd = existsSync(join(folder, section, 'package.json')) ? join(folder, section) : folder
  const modified = (file: string) => statSync(join(cwd, file), { throwIfNoEntry: false })?.mtimeMs ?? 0
  if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
    execSync('npm ci --loglevel=error', { cwd, stdio: ['ignore', 2, 2] })
  }
}

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0]?.model}`)
const jiti = join(folder, '../node_modules/jiti/lib/jiti-cli.mjs')
const missed = (words.length ? words : sections).filter((section) => {
  console.log(`\n## ${section}\n`)
  install(section)
  const main = join(folder, section, 'main.ts')
  return spawnSync(process.execPath, [jiti, main, ...flags], { stdio: 'inherit' }).status !== 0
})
if (missed.length) {
  console.log(`\nFailed, or missed a target: ${missed.join(', ')}`)
  process.exitCode = 1
}
