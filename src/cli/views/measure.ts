import { diffLines } from 'diff'
import { textOf } from '../../core/json.ts'
import type { HarnessDifference } from '../../harness/describe.ts'
import type { Evaluation, FailureGroup } from '../../harness/tally.ts'
import type { Edit } from '../../improve/edit.ts'
import type { Interval } from '../../improve/intervals.ts'
import { bold, clipped, count, dim, green, indent, type Line, red, yellow } from '../text.ts'
import { usageText } from './result.ts'

export const percent = (share: number) => `${(share * 100).toFixed(1)}%`

const signed = (gain: number) => `${gain < 0 ? '' : '+'}${gain.toFixed(2)}`

export const gainText = (gain: number, [low, high]: Interval) =>
  `gain ${signed(gain)} (${signed(low)} to ${signed(high)})`

export const editText = ({ operation, content }: Edit) => `${operation}: ${content}`

export function unsimulatedLines(tools: readonly string[]): Line[] {
  if (tools.length === 0) return []
  return [
    [
      yellow('! '),
      `A task that calls ${tools.join(' or ')} can't be scored. Give ${tools.length > 1 ? 'each' : 'it'} a \`simulate\`.`,
    ],
  ]
}

export function evaluationLines(evaluation: Evaluation): Line[] {
  const { tasks, passed, passRate, interval, meanScore, errors, inconclusive, reused, revision } = evaluation
  const scored = tasks - errors
  const rate = ` of ${count(scored, 'task')} (${percent(passRate)}; 95% interval ${percent(interval[0])} to ${percent(interval[1])})`
  const notes = [
    meanScore !== passRate && `The mean score is ${meanScore.toFixed(3)}.`,
    errors > 0 && `${count(errors, 'task')} got no score. The same command tries again.`,
    inconclusive && `It ended early. ${inconclusive}`,
    reused > 0 &&
      `${count(reused, 'score')} came from the unfinished eval before. Another --seed begins anew.`,
  ]
  return [
    ...evaluation.failures.flatMap(failureLines),
    scored ? [bold(`Passed ${passed}`), rate] : [bold('No task was scored.')],
    ...notes.flatMap((note) => (note ? [[note]] : [])),
    [
      dim(
        `model ${evaluation.model} · ${revision ? `harness ${revision} · ` : ''}${usageText(evaluation.usage)}`,
      ),
    ],
  ]
}

function failureLines({ cause, count: size, error, examples }: FailureGroup): Line[] {
  const field = (name: string, text: string | undefined): Line[] =>
    text === undefined ? [] : [[dim(`  ${name.padEnd(9)}`), clipped(text)]]
  const shown = examples.flatMap(({ run, input, expected, answer, reason }) => [
    [dim(run)],
    ...field('input', input),
    ...field('expected', expected === undefined ? undefined : textOf(expected)),
    ...field('answer', answer),
    ...field('reason', reason),
  ])
  return [
    [error ? yellow('! ') : red('✗ '), bold(cause), ` ${count(size, 'task')}`],
    ...indent('  ', shown),
    [],
  ]
}

/** Whole, since this is the text that someone is about to give to a model. */
export function differenceLines(differences: HarnessDifference[]): Line[] {
  const ended = (text: string) => text && `${text}\n`
  return differences.flatMap(({ target, before, after }) => [
    [bold(target)],
    ...diffLines(ended(before), ended(after)).map(({ added, removed, value }): Line => {
      const style = added ? 'green' : removed ? 'red' : 'dim'
      return [
        added ? green('+ ') : removed ? red('- ') : '  ',
        { text: value.slice(0, -1), style, overflow: 'wrap' },
      ]
    }),
  ])
}
