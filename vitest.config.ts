import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const source = (file: string) => fileURLToPath(new URL(`src/${file}`, import.meta.url))

// `npm test` runs the files named *.test.ts, which need nothing but Node. Each other kind needs something
// more, and has a script of its own: `vitest run --mode KIND` runs the files named *.KIND.ts.
export default defineConfig(({ mode }) => ({
  resolve: {
    alias: {
      'pawl-agent/server': source('server/index.ts'),
      'pawl-agent/testing': source('testing/index.ts'),
      'pawl-agent/worker': source('workers/index.ts'),
      'pawl-agent': source('index.ts'),
    },
  },
  test: {
    include: [`test/**/*.${mode}.ts`, `packages/*/test/**/*.${mode}.ts`],
    // The default leaves a core free, which on two cores means one file at a time.
    maxWorkers: mode === 'test' ? '100%' : undefined,
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
}))
