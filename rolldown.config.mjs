import { defineConfig } from 'rolldown'
import { licenses } from './scripts/licenses.mjs'

// Node takes about a millisecond to load each module, so the package ships as a few files. Dependencies stay
// outside, but for the two small ones that every command loads.
const INSIDE = /^(src\/|(commander|canonicalize)$)/

/** To `import` one of these, Node first scans its source for exports, or loads all that it leaves for later. */
const COMMON_JS = /^(better-sqlite3|node:(fs|crypto|zlib|stream))$/

const requireCommonJs = {
  name: 'require-common-js',
  resolveId: (id, _, { kind }) => (COMMON_JS.test(id) ? (kind === 'require-call' ? false : `\0${id}`) : null),
  load: (id) => (COMMON_JS.test(id.slice(1)) ? `module.exports = require('${id.slice(1)}')` : null),
}

export default defineConfig({
  input: Object.fromEntries(
    ['index', 'testing/index', 'workers/index', 'server/index', 'cli/main'].map((name) => [
      name,
      `src/${name}.ts`,
    ]),
  ),
  platform: 'node',
  external: (id) => /^[\w@]/.test(id) && !INSIDE.test(id) && !COMMON_JS.test(id),
  plugins: [requireCommonJs, licenses],
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: 'dist',
    // One folder down, like the sources, so that a path from `import.meta.url` means the same in both.
    chunkFileNames: 'chunks/[name].js',
    comments: false,
    // One character beyond Latin-1 doubles the memory that a whole file's source takes.
    charset: 'ascii',
    codeSplitting: {
      // Each takes all that its modules import, and that no earlier group has.
      groups: [
        // All that `pawl list` and `pawl show` need.
        { name: 'runtime', test: /src.(runtime.runtime|store.sqlite|core.decode)\.ts$/ },
        // All else that a run needs. A program that imports the library gets both at once.
        { name: 'runner', test: /src.(runtime.runs|application.(bind|definition|checks|load))\.ts$/ },
      ],
    },
  },
})
