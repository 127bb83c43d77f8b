import { scriptedModel } from 'pawl-agent/testing'
import { openRuntime } from '../support/runtime.ts'
import { resultsOf } from '../workspace/support.ts'

export const appWith = (server, turns, rest = {}) => ({
  id: 'mcp',
  version: '1',
  model: scriptedModel([...turns, 'Done.']),
  mcp: { s: server },
  roles: { main: { instructions: 'Work.', tools: ['s'] } },
  ...rest,
})

export async function use(server, turns, options = {}) {
  const runtime = await openRuntime(options)
  const app = appWith(server, turns)
  const result = await runtime.run(app, 'Work.')
  return { ...result, runtime, app, results: await resultsOf(runtime, result.id) }
}
