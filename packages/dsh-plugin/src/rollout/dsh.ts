import { randomUUID } from 'node:crypto'
import type { Context } from '@deepseek-ai/cordis'
import type {} from '@deepseek-ai/dsh-agent'
import type { LlmFailure, TokenUsage, UserMessage } from '@deepseek-ai/dsh-llm'
import type { Session, SessionEvent } from '@deepseek-ai/dsh-session'
import type {} from '@deepseek-ai/dsh-system-prompt'
import type {} from '@deepseek-ai/dsh-tools'
import type { TokenCount } from '../../../../src/improve/cycle/host.ts'

/** Services that a profile may or may not mount, as far as this package uses them. */
interface Services {
  tokenMeter: { measure(session: Session): { totalTokens: number; baseline: { kind: string } } }
  sandboxPolicy: { resolve(request: { session: Session }): { mode: string } }
  sandbox: { confine(argv: string[], policy: { mode: string; workspaceRoot: string }): { argv: string[] } }
  shell: { sandboxMode?: string }
  fs: { sandboxMode?: string }
  loader: { entries(): Iterable<{ options: { id: string; group?: boolean }; disabled: boolean }> }
  agentPresets: { composeFrom(child: Context, parent: Context): void }
}

export function service<K extends keyof Services>(ctx: Context, name: K): Services[K] | undefined {
  return ctx.get(name)
}

/** `session.events` is gone from dsh 0.1.5. */
export function eventsOf(session: Session): readonly SessionEvent[] {
  return (session as { snapshotEvents?(): SessionEvent[] }).snapshotEvents?.() ?? session.events
}

export function userMessage(text: string): UserMessage {
  const id = randomUUID() as UserMessage['id']
  return { id, role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }
}

export function textIn(content: UserMessage['content']): string {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('')
}

/** dsh leaves cached tokens out of `inputTokens`. */
export function tokensOf(usage: TokenUsage): number {
  return usage.inputTokens + usage.outputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0)
}

/** The size of the session's next request. */
export function contextOf(ctx: Context, session: Session): TokenCount {
  const meter = service(ctx, 'tokenMeter')?.measure(session)
  if (meter) return { count: meter.totalTokens, measured: meter.baseline.kind === 'usage' }
  const request = JSON.stringify([session.requestHeader(), session.deriveMessages()])
  return { count: Math.ceil(request.length / 4), measured: false }
}

const OWN_FAULTS = [
  'CONTEXT_WINDOW_EXCEEDED',
  'INVALID_REQUEST',
  'UNSUPPORTED_CONTENT',
  'EMPTY_RESPONSE',
  'CONTENT_FILTER',
]

/** Whatever is not known to depend on the request: a 500, a 429, a bad key, a broken stream. */
export function isOutage({ code }: LlmFailure): boolean {
  return !OWN_FAULTS.includes(code)
}
