import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export async function example(name, ...flags) {
  const { stdout } = await promisify(execFile)('node_modules/.bin/jiti', [
    `examples/${name}/main.ts`,
    ...flags,
  ])
  return stdout
}
