import { join } from 'node:path'
import * as plugin from '../../packages/dsh-plugin/src/index.ts'
import { withScratch } from '../../packages/dsh-plugin/src/rollout/workspace.ts'
import { readLines } from '../../packages/dsh-plugin/src/store/lines.ts'
import { startLoop, turn } from '../../packages/dsh-plugin/test/loop.ts'

/** Runs one task on dsh's loop with the plugin mounted, and returns the ledger. */
export function ledgerAfter(task: string, model, tools: Record<string, (input) => unknown>, config = {}) {
  return withScratch(async (folder) => {
    const ledgerPath = join(folder, 'ledger.jsonl')
    const loop = await startLoop(model)
    for (const [name, execute] of Object.entries(tools)) loop.addTool(name, execute)
    await loop.ctx.plugin(plugin, { ledgerPath, finishTimeoutMs: 600_000, ...config })
    await turn(await loop.createAgent(), task)
    await loop.ctx.fiber.dispose()
    return readLines(ledgerPath)
  })
}
