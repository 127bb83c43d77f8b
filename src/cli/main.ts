#!/usr/bin/env node
import { PawlError } from '../core/errors.ts'
import { type Answer, deliver, refusal, type Screens } from './answer.ts'
import { dispatch } from './program.ts'
import { screenOf } from './screen.ts'

const args = process.argv.slice(2)
const screens: Screens = {
  // Known before parsing, so that a call which can't be parsed is answered in JSON too.
  json: args.find((arg) => arg === '--json' || arg === '--') === '--json',
  out: screenOf(process.stdout, process.env),
  err: screenOf(process.stderr, process.env),
}

// Standard output belongs to the answer. What an app prints goes to standard error.
const writeError = process.stderr.write.bind(process.stderr)
process.stdout.write = process.stderr.write = (...written) => {
  screens.err.status()
  return Reflect.apply(writeError, undefined, written)
}

let answered = false

async function finish(answer: Answer): Promise<void> {
  if (answered) return
  answered = true
  process.exitCode = answer.exit ?? 0
  deliver(screens, answer)
  await Promise.all([screens.out.flush(), screens.err.flush()])
  // An app's open sockets and timers must not keep the command alive.
  process.exit()
}

function crashed(message: string): void {
  const hint = 'Nothing is lost: a run that was under way can be resumed.'
  finish(refusal(new PawlError('crashed', message, { hint })))
}

process.on('uncaughtException', (error) => crashed(`Uncaught ${error?.stack ?? error}`))
process.on('exit', () => crashed('The process ended before the command did.'))

dispatch(args, screens).catch(refusal).then(finish)
