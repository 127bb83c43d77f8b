import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const PACKAGE_FOLDER = /^.*[/\\]node_modules[/\\](@[^/\\]+[/\\])?[^/\\]+/

/** Ships the licence of each package whose code is in the bundle. A package without one fails the build. */
export const licenses = {
  name: 'licenses',
  generateBundle(_, bundle) {
    const modules = Object.values(bundle).flatMap((file) => file.moduleIds ?? [])
    const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id)?.[0] ?? []))
    const notices = [...folders].sort().map((folder) => {
      const read = (file) => readFileSync(join(folder, file), 'utf8')
      const { name, version } = JSON.parse(read('package.json'))
      const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
      if (files.length === 0) this.error(`${name} has no licence file.`)
      return [`## ${name} ${version}`, ...files.map((file) => read(file).trim())].join('\n\n')
    })
    const source = `${['# Bundled packages', ...notices].join('\n\n')}\n`
    this.emitFile({ type: 'asset', fileName: 'licenses.md', source })
  },
}
