import type { Context } from '@deepseek-ai/cordis'
import type { Agent, AgentOptions } from '@deepseek-ai/dsh-agent'
import type { SessionEvent, SessionId } from '@deepseek-ai/dsh-session'
import type { Arm, ArmResult } from '../../../../src/improve/cycle/host.ts'
import { service, userMessage } from '../rollout/dsh.ts'
import type { Mode, Sandbox } from '../rollout/sandbox.ts'
import { supervise, type Transcript } from '../rollout/transcript.ts'
import { copyWorkspace, withScratch } from '../rollout/workspace.ts'
import { relocate, seedBefore } from './history.ts'
import type { Patches } from './patches.ts'
import { recordedCalls, replay } from './replay.ts'

/** The failing agent, as every arm of one cycle finds it. */
interface Scene {
  ctx: Context
  parent: Agent
  patches: Patches
  route: AgentOptions
  sandbox: Sandbox
  task: string
  events: readonly SessionEvent[]
  /** A copy of the workspace. Without one, arms get the workspace itself, read-only. */
  snapshot: string | undefined
}

export function runArm(scene: Scene, arm: Arm): Promise<ArmResult> {
  const { parent, task, events, snapshot } = scene
  const { cwd } = parent.session.header
  const seed = arm.before === undefined ? [] : seedBefore(events, arm.before)
  const start = { cwd, seed, prompt: seed.length ? `Continue with this task:\n\n${task}` : task }
  if (!snapshot || !cwd) return runChild(scene, arm, 'read-only', start)
  return withScratch(async (copy) => {
    await copyWorkspace(snapshot, copy)
    return runChild(scene, arm, 'workspace-write', { ...relocate(start, cwd, copy), cwd: copy })
  })
}

async function runChild(
  { ctx, parent, patches, route, sandbox, events }: Scene,
  arm: Arm,
  mode: Mode,
  { cwd, seed, prompt }: { cwd: string | undefined; seed: SessionEvent[]; prompt: string },
): Promise<ArmResult> {
  // The seed ends in two events that the parent never had.
  const recording = recordedCalls(events.slice(seed.length && seed.length - 2)).filter(
    ({ name }) => !sandbox.tools.has(name),
  )
  const tools = new Set([...sandbox.tools, ...recording.map(({ name }) => name)])
  let transcript!: Transcript
  const { agent, dispose } = await ctx.agents.create({
    sessionId: `harness2-${arm.id}` as SessionId,
    meta: {
      ...(cwd && { cwd }),
      ...(seed.length > 0 && { seedLength: seed.length }),
      parentSession: parent.id,
      origin: 'subagent',
      delegationDepth: 1,
    },
    ...(seed.length > 0 && { seed }),
    agentOptions: route,
    signal: arm.signal,
    // From dsh 0.1.5 the child is the second argument.
    setup(scope: Context, child = scope.agent as Agent) {
      service(scope, 'agentPresets')?.composeFrom(scope, parent.ctx)
      patches.set(child, [...(patches.get(parent) ?? []), arm.edit])
      transcript = supervise(scope, child, { ...sandbox, tools, mode }, arm)
      replay(scope, child, recording, (tool) => {
        transcript.unavailable ??= tool
      })
    },
  })
  arm.signal.addEventListener('abort', () => agent.cancel({ kind: 'parent' }))
  try {
    arm.signal.throwIfAborted()
    agent.followup(userMessage(prompt))
    await agent.whenIdle()
  } finally {
    await dispose()
  }
  const { calls, steps, tokens, text, completed, unavailable, outage } = transcript
  if (unavailable) return { invalid: `tool-unavailable: ${unavailable}`, tokens }
  if (outage) return { invalid: `outage: ${outage}`, tokens }
  return { calls, steps, tokens, answered: completed && text.trim() !== '' }
}
