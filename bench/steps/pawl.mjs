import { ApplicationRuntime, defineApplication, tool } from '../../dist/index.js'
import { z } from '../../node_modules/zod/index.js'
import { database, measure, size, variant } from '../measure.mjs'
import { bareModel } from '../model.mjs'

import { DESCRIPTION, INSTRUCTIONS, nextTurn, readPage, TASK, verify } from './workload.mjs'

const input = z.object({ number: z.number() })
const app = defineApplication({
  id: 'steps',
  version: '1',
  model: bareModel((prompt) => nextTurn(prompt.length)),
  roles: { reader: { instructions: INSTRUCTIONS, tools: ['page'] } },
  tools: { page: tool({ description: DESCRIPTION, input, effect: variant, run: readPage }) },
  limits: { steps: size + 1 },
})
const runtime = await ApplicationRuntime.open({ store: database, applications: [app] })

await measure({
  run: (id) => runtime.run(app, TASK, { id }),
  verify: ({ output, error }) => verify(output ?? error),
  close: () => runtime.close(),
})
