import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { type Failure, messageOf } from '../../../../src/core/errors.ts'
import { runCycle } from '../../../../src/improve/cycle/cycle.ts'
import type { CycleHost } from '../../../../src/improve/cycle/host.ts'
import { type LedgerEntry, type LedgerRecord, parseEntry } from '../../../../src/improve/cycle/ledger.ts'
import type { Incident } from '../../../../src/improve/cycle/trigger.ts'
import { describeHarness, isProse } from '../harness.ts'
import { contextOf, eventsOf, service } from '../rollout/dsh.ts'
import { sandboxFor } from '../rollout/sandbox.ts'
import { copyWorkspace, isTemporary, withScratch } from '../rollout/workspace.ts'
import { getBody, putBody } from '../store/bodies.ts'
import { evalStore } from '../store/evals.ts'
import { appendLine } from '../store/lines.ts'
import { enqueue } from '../store/notes.ts'
import { runArm } from './arm.ts'
import { proposer } from './ask.ts'
import type { Config } from './config.ts'
import { taskOf } from './history.ts'
import type { Patches } from './patches.ts'

/** One activation of the plugin. */
export interface Plugin {
  ctx: Context
  config: Config
  patches: Patches
  warn(failure: Failure): void
}

/** Runs one cycle for a failing agent, with dsh as its host. */
export async function hostCycle(plugin: Plugin, parent: Agent, incident: Incident, signal: AbortSignal) {
  const { ctx, config, patches, warn } = plugin
  const { editsDir, ledgerPath } = config
  const events = eventsOf(parent.session)
  const task = taskOf(events)
  const { provider, model } = parent.session.requestHeader()?.config ?? parent.options
  const route = { ...parent.options, provider, model }
  const harness = harnessOf(plugin, parent, incident)
  const context = contextOf(ctx, parent.session)
  const sandbox = sandboxFor(ctx, config, parent.session.header.cwd)
  const failedTool = incident.last.tool
  const probing = failedTool === undefined || sandbox.tools.has(failedTool)
  if (!probing) {
    const message = `A probe may not run ${failedTool} here, so edits are only queued. A shell needs bubblewrap, and other tools probeTools.`
    warn({ code: 'probe-unavailable', message })
  }

  return withScratch(async (scratch) => {
    let snapshot: Promise<string | undefined> | undefined
    const scene = { ctx, parent, patches, route, task, events, sandbox }
    const { tried, markUsed } = evalStore(editsDir)
    const host: CycleHost = {
      taskId: parent.id,
      task,
      harness,
      context,
      tried,
      ask: proposer(ctx, route, config.proposeModel),
      canProbe: (edit) => probing && isProse(edit),
      async runArm(arm) {
        snapshot ??= takeSnapshot(plugin, parent, join(scratch, 'workspace'))
        return runArm({ ...scene, snapshot: await snapshot }, arm)
      },
      putBody: (body) => putBody(editsDir, body),
      getBody: (ref) => getBody(editsDir, ref),
      markUsed,
      queue: (body) => enqueue(editsDir, body),
      append: (build) =>
        appendLine<LedgerRecord, LedgerEntry>(ledgerPath, (last) => build(last?.id ?? null), parseEntry),
      patch: (edits) => void patches.set(parent, [...(patches.get(parent) ?? []), ...edits]),
      // A copy, because a listener could otherwise change the evidence before the gate reads it.
      emit: ({ event, payload }) => ctx.emit(event, structuredClone(payload)),
      warn,
      now: Date.now,
      uuid: randomUUID,
    }
    return runCycle(host, config, incident, signal)
  })
}

function harnessOf({ ctx, patches }: Plugin, agent: Agent, { last }: Incident) {
  const entries = [...(service(ctx, 'loader')?.entries() ?? [])].filter((entry) => !entry.options.group)
  const failed = (tool: { name: string }) => Number(tool.name === last.tool)
  return describeHarness({
    persona: agent.session.requestHeader()?.system ?? '',
    // The proposer is shown only as many tools as fit.
    tools: ctx.tools.schemas(agent).toSorted((a, b) => failed(b) - failed(a)),
    rows: entries.map((entry) => ({ id: entry.options.id, enabled: !entry.disabled })),
    edits: patches.get(agent) ?? [],
  })
}

/** One copy for the whole cycle, so that all arms start alike while the real agent works on. */
async function takeSnapshot({ ctx, warn }: Plugin, { session }: Agent, target: string) {
  const { cwd } = session.header
  const mode = service(ctx, 'sandboxPolicy')?.resolve({ session }).mode ?? 'read-only'
  if (!cwd || mode === 'read-only' || isTemporary(cwd)) return undefined
  try {
    await copyWorkspace(cwd, target)
    return target
  } catch (error) {
    warn({ code: 'probe-read-only', message: messageOf(error) })
    return undefined
  }
}

declare module '@deepseek-ai/cordis' {
  interface Events extends Record<LedgerRecord['event'], (payload: LedgerRecord['payload']) => void> {}
}
