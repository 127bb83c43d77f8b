import { once } from 'node:events'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { failureOf } from '../../../../src/core/errors.ts'
import { createTrigger, type Setback, type Trigger } from '../../../../src/improve/cycle/trigger.ts'
import { readCall } from '../rollout/calls.ts'
import { isOutage } from '../rollout/dsh.ts'
import { hostCycle, type Plugin } from './host.ts'

interface Running {
  done: Promise<void>
  cancel: AbortController
  /** Ends the agent's wait for this cycle. */
  wake?: () => void
}

/** Listens for failures and starts cycles. No hook here does I/O, waits for a cycle, or throws. */
export function watch(plugin: Plugin): void {
  const { ctx, config, warn } = plugin
  const triggers = new WeakMap<Agent, Trigger>()
  const running = new Map<Agent, Running>()

  function triggerOf(agent: Agent | undefined): Trigger | undefined {
    if (!agent || agent.session.header.origin === 'subagent') return undefined
    if (!triggers.has(agent)) triggers.set(agent, createTrigger(config))
    return triggers.get(agent)
  }

  function fail(agent: Agent, setback: Omit<Setback, 'position' | 'time'>): void {
    triggerOf(agent)?.failed({ ...setback, position: agent.session.seq, time: Date.now() })
  }

  function poll(agent: Agent, step: number): void {
    const trigger = triggerOf(agent)
    const incident = trigger?.poll(step, Date.now())
    if (!trigger || !incident) return
    const cancel = new AbortController()
    const done = hostCycle(plugin, agent, incident, cancel.signal)
      .catch((error) => warn(failureOf(error)))
      .then((last) => {
        running.delete(agent)
        trigger.settle(last?.event === 'compose/applied')
      })
    running.set(agent, { done, cancel })
  }

  ctx.on('tools/result', (exec, result) => {
    if (!exec.agent || exec.signal.aborted) return
    const { operation, failure } = readCall(exec, result)
    if (failure) fail(exec.agent, { ...failure, tool: exec.name, operation, input: exec.arguments })
    else triggerOf(exec.agent)?.toolSucceeded()
  })

  ctx.on('agent/pre-step', ({ agent, step }, next) => {
    poll(agent, step)
    return next()
  })

  // Ahead of dsh's own retries, which would hide the errors that they absorb.
  ctx.on(
    'agent/request-error',
    ({ agent, step, failure }, next) => {
      if (!isOutage(failure)) fail(agent, { code: failure.code, message: failure.message })
      poll(agent, step)
      return next()
    },
    { prepend: true },
  )

  // A headless dsh exits as soon as its agent is idle. Maintenance holds it, but would also hold
  // back the user's next message, so that message ends the wait.
  ctx.on('agent/status', ({ agent, status }) => {
    const cycle = running.get(agent)
    if (status !== 'idle' || !cycle || agent.inbox.hasPending) return
    hold(agent, cycle, config.finishTimeoutMs).catch((error) => warn(failureOf(error)))
  })
  ctx.on('agent/inbox/inserted', ({ agent }) => running.get(agent)?.wake?.())
  ctx.on('agent/disposed', ({ agent }) => running.get(agent)?.cancel.abort())

  ctx.effect(() => async () => {
    for (const { cancel } of running.values()) cancel.abort()
    await Promise.all([...running.values()].map(({ done }) => done))
  })
}

async function hold(agent: Agent, cycle: Running, timeoutMs: number): Promise<void> {
  await agent.runMaintenance(async (signal) => {
    let timer: NodeJS.Timeout | undefined
    const woken = new Promise<void>((resolve) => {
      cycle.wake = resolve
      timer = setTimeout(resolve, timeoutMs)
    })
    await Promise.race([cycle.done, woken, once(signal, 'abort')])
    clearTimeout(timer)
  })
}
