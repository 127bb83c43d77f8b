// Default settings, but for the step limit.
import { ApplicationRuntime, defineApplication, tool } from '../../../dist/index.js'
import { z } from '../../../node_modules/zod/index.js'
import { trial } from '../../measure.mjs'
import { bareModel } from '../../model.mjs'
import { DESCRIPTION, INSTRUCTIONS, nextTurn, readPage, TASK } from '../workload.mjs'

export function readerApp() {
  const input = z.object({ number: z.number() })
  return defineApplication({
    id: 'reader',
    version: '1',
    model: bareModel((prompt) => nextTurn(prompt.length)),
    roles: { reader: { instructions: INSTRUCTIONS, tools: ['page'] } },
    tools: { page: tool({ description: DESCRIPTION, input, effect: trial.effect, run: readPage }) },
    limits: { steps: trial.size + 2 },
  })
}

export async function open() {
  const app = readerApp()
  const runtime = await ApplicationRuntime.open({ store: trial.database, applications: [app] })

  async function run(id) {
    const { output, error } = await runtime.run(app, TASK, { id })
    return output ?? error
  }

  return { run, close: () => runtime.close() }
}
