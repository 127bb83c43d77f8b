import { defineConfig } from 'vitest/config'

export default defineConfig({
  // One file at a time, as each packs the plugin from the same dist folder.
  test: { include: ['real/*.real.ts'], fileParallelism: false, testTimeout: 600_000, hookTimeout: 300_000 },
})
