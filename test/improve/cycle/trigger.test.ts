import { expect, it } from 'vitest'
import { DEFAULT_SETTINGS } from '../../../src/improve/cycle/settings.ts'
import { createTrigger } from '../../../src/improve/cycle/trigger.ts'

/** A letter is a failure of that tool, `!` a failed request and `.` a success. */
function play(history: string, trigger = createTrigger(DEFAULT_SETTINGS)) {
  for (const [position, mark] of [...history].entries()) {
    if (mark === '.') trigger.toolSucceeded()
    else trigger.failed({ tool: mark === '!' ? undefined : mark, code: 'E', message: '', position, time: 0 })
  }
  return trigger
}

it.each(['aa', 'aa.a', 'aab', 'aba', '!!aa'])('rests after %s', (history) => {
  expect(play(history).poll(1, 0)).toBeUndefined()
})

it.each([
  ['b.baaa', 'repeated-tool-failure', 3],
  ['!.!.!', 'request-error-threshold', 0],
  ['aaa!!!', 'request-error-threshold', 3],
])('fires after %s', (history, reason, position) => {
  expect(play(history).poll(9, 0)).toMatchObject({ reason, count: 3, step: 9, first: { position } })
})

it('keeps only the latest failures', () => {
  const { trajectory } = play('bcdeaaa').poll(1, 0)
  expect(trajectory.map((each) => each.tool).join('')).toBe('deaaa')
})

it('waits for the cycle in flight, and for the cooldown', () => {
  const trigger = play('aaa')
  trigger.poll(1, 0)
  expect(play('aaa', trigger).poll(2, 99_000)).toBeUndefined()
  trigger.settle(false)
  expect(trigger.poll(3, 59_999)).toBeUndefined()
  expect(trigger.poll(4, 60_000)).toMatchObject({ count: 3 })
})

it('does not hold failures from before a patch against it', () => {
  const trigger = play('aaa')
  trigger.poll(1, 0)
  play('aaa', trigger).settle(true)
  expect(trigger.poll(2, 99_000)).toBeUndefined()
})
