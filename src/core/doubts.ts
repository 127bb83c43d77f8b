import { hashOf } from './hash.ts'
import type { Doubt, Operation, RunState } from './state.ts'

// An error does not say whether an effect landed before it. The model is told of the error, so that it can
// mend its arguments, and the call is remembered, so that asking for the same again can't do it twice.

export const callKey = ({ name, input }: Pick<Operation, 'name' | 'input'>) => hashOf([name, input])

/** The earlier call that this one repeats, if that failed and may have landed all the same. */
export const doubtAbout = ({ doubts }: RunState, operation: Operation): Doubt | undefined =>
  doubts.size ? doubts.get(callKey(operation)) : undefined

/** The id by which the target knows an operation. A repeat takes that of the call in doubt, and keeps it once begun. */
export const targetId = (state: RunState, operation: Operation): string =>
  (operation.intent ? operation.intent.repeats : doubtAbout(state, operation)?.operation) ?? operation.id

export function doubt(state: RunState, operation: Operation, message: string): void {
  state.doubts.set(callKey(operation), { operation: targetId(state, operation), message })
}

/** Another trace's call with the same arguments, under an id of its own, says nothing of the one in doubt. */
export function dispel(state: RunState, operation: Operation): void {
  const earlier = doubtAbout(state, operation)
  if (earlier && earlier.operation === targetId(state, operation)) state.doubts.delete(callKey(operation))
}
