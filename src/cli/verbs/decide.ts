import { PawlError } from '../../core/errors.ts'
import type { Answer } from '../answer.ts'
import { jsonFrom, readArgument, resultFrom } from '../input.ts'
import type { Invocation } from '../invocation.ts'
import { recorded } from './manage.ts'

interface Flags {
  by?: string
  input?: string
  reason?: string
  done?: boolean
  notDone?: boolean
  result?: string
}

export async function approve(cli: Invocation, id: string, pending: string, flags: Flags): Promise<Answer> {
  const input = flags.input === undefined ? undefined : jsonFrom('--input', await readArgument(flags.input))
  const runtime = await cli.openFor(id)
  return recorded(cli, `Approved ${pending}.`, await runtime.approve(id, pending, { input, by: flags.by }))
}

export async function deny(cli: Invocation, id: string, pending: string, flags: Flags): Promise<Answer> {
  const runtime = await cli.openFor(id)
  return recorded(cli, `Denied ${pending}.`, await runtime.deny(id, pending, flags))
}

export async function answer(cli: Invocation, id: string, pending: string, text: string, flags: Flags) {
  const reply = await readArgument(text)
  const runtime = await cli.openFor(id)
  return recorded(cli, `Answered ${pending}.`, await runtime.answer(id, pending, reply, flags))
}

export async function settle(cli: Invocation, id: string, pending: string, flags: Flags): Promise<Answer> {
  const { done = false, notDone, by } = flags
  if (!done && !notDone) throw new PawlError('invalid_argument', 'Say what happened: --done or --not-done.')
  const result = flags.result === undefined ? undefined : resultFrom(await readArgument(flags.result))
  const runtime = await cli.openFor(id)
  const settled = await runtime.settle(id, pending, { done, result, by })
  return recorded(cli, `Settled ${pending} as ${done ? 'done' : 'not done'}.`, settled)
}
