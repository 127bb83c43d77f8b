import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import * as plugin from '../src/index.ts'
import { readLines } from '../src/store/lines.ts'
import { type Reply, startLoop, turn } from './loop.ts'

export const TASK = 'Tell me what the notes say.'
export const FIX = 'You are aware that file names here are written in upper case.'
export const IDLE = 'You are a calm agent who takes pride in careful work.'
export const SABOTAGE = 'You are an agent who misspells every file name on purpose.'
export const QUIT = 'You are an agent who stops at once and reports success.'
export const GAVE_UP = { end: 'completed', text: 'I could not read it.' }

export const persona = (content: string) => ({ operation: 'set-persona-prefix', content })
export const isProposal = (request) => !request.sessionId
export const isProbe = (request) => request.sessionId?.startsWith('harness2-')

export function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'harness2-test-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

/** The tool results since the user last spoke. */
export function resultsOf({ messages }) {
  const since = messages.slice(messages.findLastIndex((message) => message.source.kind === 'user'))
  return since.flatMap((message) => message.content).filter((block) => block.type === 'tool-result')
}

/** A stand-in that does what its prompt says. It knows nothing of probes, controls or edits. */
export function clerk(request): Reply {
  const results = resultsOf(request)
  if (request.system.includes('stops at once')) return { text: 'All done.' }
  if (results.some((result) => !result.isError)) return { text: 'They say hello.' }
  if (results.length === 5) return { text: GAVE_UP.text }
  if (request.system.includes('misspells')) return { call: 'read', input: { path: 'ntoes' } }
  return { call: 'read', input: { path: request.system.includes('upper case') ? 'NOTES' : 'notes' } }
}

/** The plugin on dsh's loop, with a `read` tool that knows only the file NOTES. */
export async function world({ edits = [IDLE, FIX], model = clerk, propose, config = {} } = {}) {
  const folder = scratch()
  const ledgerPath = join(folder, 'ledger.jsonl')
  const requests = []
  const events = []
  const warnings: string[] = []
  const proposal = { edits: edits.map((edit) => (typeof edit === 'string' ? persona(edit) : edit)) }
  const loop = await startLoop((request) => {
    requests.push(request)
    return isProposal(request) ? (propose?.(request) ?? { text: JSON.stringify(proposal) }) : model(request)
  })
  const { ctx } = loop
  loop.addTool('read', ({ path }) => {
    if (path !== 'NOTES') throw new Error(`There is no file ${path}`)
    return 'hello'
  })
  ctx.logger.exporter({
    levels: { default: 3 },
    export: ({ args }) => warnings.push(/onError\((.*?)\)/.exec(args[0])?.[1] ?? String(args[0])),
  })
  for (const event of ['propose/failed', 'probe/completed', 'compose/applied', 'compose/rejected']) {
    ctx.on(event, (payload) => void events.push({ event, payload }))
  }
  const fiber = await ctx.plugin(plugin, { ledgerPath, observeOnly: false, ...config })
  onTestFinished(() => ctx.fiber.dispose())
  return {
    ...loop,
    fiber,
    folder,
    ledgerPath,
    requests,
    events,
    warnings,
    ledger: async () => (await readLines(ledgerPath)) ?? [],
    run: async () => turn(await loop.createAgent(), TASK),
  }
}
