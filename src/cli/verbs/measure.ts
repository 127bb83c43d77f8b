import type { ImproveResult } from '../../harness/improve.ts'
import { editsOf } from '../../improve/race/preregistration.ts'
import { readTasks } from '../../tasks/read.ts'
import type { Answer } from '../answer.ts'
import { readEdits } from '../edits.ts'
import type { Invocation } from '../invocation.ts'
import { interruption } from '../signals.ts'
import { bold, clipped, count, dim, green, type Line, red, splitLines, yellow } from '../text.ts'
import {
  differenceLines,
  editText,
  evaluationLines,
  gainText,
  percent,
  unsimulatedLines,
} from '../views/measure.ts'
import { bar, improvementView, progressView } from '../views/progress.ts'
import { suggest, usageText } from '../views/result.ts'
import { table } from '../views/table.ts'

interface TrialFlags {
  tasks: string
  inputColumn?: string
  expectedColumn?: string | false
  concurrency?: number
  seed?: number
  detach?: boolean
}

/** Reads the inputs, and gives back the flags that are the library's own options. */
async function prepare<Flags extends TrialFlags>(cli: Invocation, file: string, flags: Flags) {
  const { tasks: taskFile, inputColumn: input, expectedColumn: expected, ...options } = flags
  const tasks = await readTasks(taskFile, { input, expected })
  const app = await cli.loadApp(file)
  const runtime = await cli.open([app])
  return { runtime, app, tasks, options: { ...options, ...cli.explicit, signal: interruption(cli.err) } }
}

export async function evaluate(
  cli: Invocation,
  file: string,
  { minPassRate = 0, ...flags }: TrialFlags & { minPassRate?: number },
): Promise<Answer> {
  const { runtime, app, tasks, options } = await prepare(cli, file, flags)
  const show = progressView(cli.err)
  const evaluation = await runtime.eval(app, tasks, {
    ...options,
    onProgress({ done, tasks, passed, errors, unsimulated }) {
      if (done === 0) cli.err.print(...unsimulatedLines(unsimulated))
      show([
        ...bar(done / tasks),
        clipped(`${done} of ${tasks}, ${passed} passed, ${count(errors, 'error')}`),
      ])
    },
  })

  // A task with no score counts against the gate, or an outage would let anything through.
  const proven = evaluation.passed / evaluation.tasks
  const answer = { json: evaluation, lines: evaluationLines(evaluation) }
  if (proven >= minPassRate) return answer
  const shortfall = `${percent(proven)} of all tasks passed, which is below --min-pass-rate ${percent(minPassRate)}.`
  return { ...answer, notes: [[red(shortfall)]], exit: 1 }
}

export async function improve(
  cli: Invocation,
  file: string,
  { edits: editFile, ...flags }: TrialFlags & { edits?: string },
): Promise<Answer> {
  const edits = editFile === undefined ? {} : { edits: await readEdits(editFile) }
  const { runtime, app, tasks, options } = await prepare(cli, file, flags)
  const result = await runtime.improve(app, tasks, {
    ...options,
    ...edits,
    onProgress: improvementView(cli.err),
  })

  const lines = outcomeLines(result)
  if (result.revision) {
    const applying: Line[] =
      result.report?.providerClass === 'real'
        ? [
            ['Nothing has changed yet. Apply it with:'],
            suggest(cli.spell('harness', 'apply', file, result.revision)),
          ]
        : [[yellow("A scripted model gave this result, so it can't be applied.")]]
    lines.push([], ...differenceLines(await runtime.harness.diff(app, result.revision)), [], ...applying)
  }
  return { json: result, lines }
}

const VERDICTS = {
  accept: green('Accepted. '),
  reject: red('Rejected. '),
  inconclusive: yellow('Inconclusive. '),
}

function outcomeLines(result: ImproveResult): Line[] {
  const { rounds, refused, rollouts, usage, proposerTokens } = result
  const proposing = proposerTokens ? ` · ${count(proposerTokens, 'token')} for proposals` : ''
  return [
    ...refused.map(({ edit, reason }) => [dim('Not raced: '), clipped(`${reason} ${editText(edit)}`)]),
    ...rounds.flatMap(({ verdict, message, report }, index) => {
      const [first, ...rest] = splitLines(message)
      const standings = report?.standings.map(({ revisionId, gain, interval, rows }) => [
        verdict === 'accept' && revisionId === report.revisionId ? green(revisionId) : revisionId,
        gainText(gain, interval),
        dim(count(rows, 'task')),
        clipped(editsOf(report.preregistration, revisionId).map(editText).join('; ')),
      ])
      return [
        ...table(standings ?? []),
        [rounds.length > 1 && bold(`Round ${index + 1}: `), VERDICTS[verdict], first],
        ...rest.map((line) => [line]),
      ]
    }),
    ...(result.revision ? [[dim("A winner's measured gain is biased upward. Its interval is not.")]] : []),
    [dim(`${count(rollouts, 'rollout')} · ${usageText(usage)}${proposing}`)],
  ]
}
