import { defineConfig } from 'rolldown'
import { licenses } from '../../scripts/licenses.mjs'

export default defineConfig({
  input: {
    index: 'src/index.ts',
    'harness2-apply': 'src/apply/main.ts',
    'harness2-eval': 'src/eval/main.ts',
    'eval-plugin': 'src/eval/plugin.ts',
  },
  platform: 'node',
  // dsh supplies its own copy, which is the one that must read the plugin's Config.
  external: ['@deepseek-ai/schemastery'],
  plugins: [licenses],
  output: { dir: 'dist', format: 'esm', cleanDir: true },
})
