import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { Edit } from '../../../../src/improve/edit.ts'
import { proseOf } from '../harness.ts'

/** The edits in effect for each live agent, oldest first. They end with the agent, or with the plugin. */
export type Patches = WeakMap<Agent, readonly Edit[]>

/**
 * dsh assembles the prompt before its pre-step hook, so a patch is read at assembly to reach the very
 * next request. It goes in as a variable's value, which dsh does not scan: no `{{` in it can end a turn.
 */
export function mountPatches(ctx: Context): Patches {
  const patches: Patches = new WeakMap()
  const prompt = ctx.get('systemPrompt')
  for (const side of ['before', 'after'] as const) {
    prompt?.variable(`harness2_${side}`, ({ agent }) => {
      const edits = agent && patches.get(agent)
      if (!edits) return ''
      const route = (_: string, name: 'model' | 'provider') => agent.options[name] ?? ''
      return proseOf(edits)[side].replace(/\{\{(model|provider)\}\}/g, route)
    })
    prompt?.section({
      name: `harness2:${side}`,
      order: side === 'before' ? -1 : 1,
      text: `{{harness2_${side}}}`,
    })
  }
  return patches
}
