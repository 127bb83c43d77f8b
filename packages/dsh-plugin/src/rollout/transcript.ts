import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { LlmFailure } from '@deepseek-ai/dsh-llm'
import type { TokenCount } from '../../../../src/improve/cycle/host.ts'
import { readCall } from './calls.ts'
import { contextOf, isOutage, textIn, tokensOf } from './dsh.ts'
import { confine, type Mode, type Sandbox } from './sandbox.ts'

/** What a confined agent has done so far. */
export interface Transcript {
  calls: { operation: string; ok: boolean }[]
  steps: number
  tokens: TokenCount
  /** The text of its last reply. */
  text: string
  completed: boolean
  /** Set when the rollout says nothing about the agent. */
  unavailable?: string
  outage?: string
}

export interface Limits {
  maxSteps: number
  maxTokens: number
}

/** Confines an agent that has not started yet, holds it to its limits, and records what it does. */
export function supervise(
  scope: Context,
  agent: Agent,
  sandbox: Sandbox & { mode: Mode },
  limits: Limits,
): Transcript {
  const tokens = { count: 0, measured: true }
  const transcript: Transcript = { calls: [], steps: 0, tokens, text: '', completed: false }
  let lastStepTokens = 0
  const noteFailure = (failure: LlmFailure) => {
    transcript.outage = isOutage(failure) ? `${failure.code}: ${failure.message}` : undefined
  }

  confine(scope, agent, sandbox, (tool) => {
    transcript.unavailable ??= tool
  })
  scope.on('tools/result', (exec, result) => {
    const { operation, failure } = readCall(exec, result)
    if (exec.agent === agent) transcript.calls.push({ operation, ok: !failure })
  })
  // An outage stands until the model answers, so an agent that is stopped during dsh's retries is not blamed.
  scope.on(
    'agent/request-error',
    ({ failure, signal }, next) => {
      if (!signal.aborted) noteFailure(failure)
      return next()
    },
    { prepend: true },
  )
  scope.on('session/event', (session, event) => {
    if (session !== agent.session) return
    if (event.type === 'assistant/message') {
      const { message, usage } = event.data
      lastStepTokens = usage ? tokensOf(usage) : contextOf(scope, session).count
      tokens.count += lastStepTokens
      tokens.measured &&= usage !== undefined
      transcript.outage = undefined
      transcript.text = textIn(message.content)
      if (transcript.text.trim() || message.content.some((block) => block.type === 'tool-call'))
        transcript.steps++
    } else if (event.type === 'turn/end') {
      const { reason } = event.data
      transcript.completed = reason.kind === 'completed'
      if (reason.kind === 'error') noteFailure(reason.error)
    }
  })
  scope.on('agent/pre-step', async (_, next) => {
    const spent = transcript.steps >= limits.maxSteps || tokens.count + lastStepTokens > limits.maxTokens
    return spent || transcript.unavailable ? { kind: 'reject' } : next()
  })
  return transcript
}
