import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

// The examples honour these, and a test must not spend on the model that its developer has set.
const env = { ...process.env, PAWL_MODEL: '', PAWL_BASE_URL: '', ANTHROPIC_API_KEY: '' }

export async function example(name, ...flags) {
  const args = [`examples/${name}/main.ts`, ...flags]
  return (await promisify(execFile)('node_modules/.bin/jiti', args, { env })).stdout
}
