// Makes `npm start` and `npm test` work on a bare clone: installs if need be, and then builds.
import { execSync } from 'node:child_process'
import { statSync } from 'node:fs'

const modified = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0
const stale = modified('node_modules/.package-lock.json') < modified('package-lock.json')

// `npm ci` builds too, through the `prepare` script.
execSync(stale ? 'npm ci --include=dev' : 'npm run --silent build', { stdio: ['ignore', 2, 2] })
