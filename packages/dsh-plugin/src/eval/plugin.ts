import { writeFileSync } from 'node:fs'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { type Allowances, type Mode, sandboxFor } from '../rollout/sandbox.ts'
import { type Limits, supervise, type Transcript } from '../rollout/transcript.ts'

export interface RolloutConfig extends Allowances, Limits {
  mode: Mode
  /** The folder that the agent has a copy of. */
  workspace?: string
  timeoutMs: number
  resultPath: string
}

export type RolloutResult = Transcript & { model: string }

export const name = 'harness2-rollout'
export const inject = ['tools', 'agents']

/** Loaded into the headless dsh of each rollout. It confines the agent as a probe is, and reports on it. */
export function apply(ctx: Context, config: RolloutConfig): void {
  const transcripts = new WeakMap<Agent, Transcript>()
  const isProbe = (agent: Agent) => agent.session.header.origin === 'subagent'

  ctx.on('agent/created', ({ agent }) => {
    if (isProbe(agent)) return
    const sandbox = { ...sandboxFor(ctx, config, config.workspace), mode: config.mode }
    transcripts.set(agent, supervise(agent.ctx, agent, sandbox, config))
  })
  // An agent that could not be confined takes no step.
  ctx.on('agent/pre-step', async ({ agent }, next) =>
    transcripts.has(agent) || isProbe(agent) ? next() : { kind: 'reject' },
  )
  ctx.on('agent/status', ({ agent, status }) => {
    const transcript = transcripts.get(agent)
    if (!transcript) return
    // Ended from outside, dsh would leave no result, and an agent that hangs would pass for an outage.
    if (status === 'running')
      return void setTimeout(() => agent.cancel({ kind: 'parent' }), config.timeoutMs).unref()
    const result: RolloutResult = { ...transcript, model: `${agent.options.provider}/${agent.options.model}` }
    writeFileSync(config.resultPath, JSON.stringify(result))
  })
  // The headless runner is made to wait for this service, so it never starts without the above.
  ctx.provide('harness2Rollout', true)
}
