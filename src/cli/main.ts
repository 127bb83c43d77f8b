#!/usr/bin/env node
import { PawlError } from '../core/errors.ts'
import { type Answer, outputOf, refusal } from './answer.ts'
import { dispatch } from './program.ts'

const args = process.argv.slice(2)

// Known before parsing, so that a call which can't be parsed is answered in JSON too.
const json = args.find((arg) => arg === '--json' || arg === '--') === '--json'
const output = outputOf(process, json)

let leaving = false

async function leave(answer?: Answer): Promise<void> {
  if (leaving) return
  leaving = true
  if (answer) output.deliver(answer)
  await Promise.all([output.out.flush(), output.err.flush()])
  // An app's open sockets and timers must not keep the command alive.
  process.exit()
}

function crash(message: string): void {
  const hint = 'A run that was under way can be resumed.'
  leave(refusal(new PawlError('crashed', message, { hint })))
}

process.on('uncaughtException', (error) => crash(`Uncaught ${error?.stack ?? error}`))
process.on('exit', () => crash('The process ended before the command did.'))

dispatch(args, output).then(
  () => leave(),
  (error) => leave(refusal(error)),
)
