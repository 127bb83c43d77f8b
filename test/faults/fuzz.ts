import fc from 'fast-check'
import { PawlError } from 'pawl-agent'
import { expect } from 'vitest'

/** FUZZ_RUNS asks for a longer search, from a new seed. */
const { FUZZ_RUNS } = process.env

export function fuzz(arbitrary, check, runs = 150) {
  const plan = FUZZ_RUNS ? { numRuns: Number(FUZZ_RUNS) } : { numRuns: runs, seed: 1 }
  return fc.assert(fc.asyncProperty(fc.noBias(arbitrary), check), {
    ...plan,
    includeErrorInReport: true,
    endOnFailure: true,
  })
}

/** What the language says when code meets a value that it did not expect. It names no cause. */
const STUMBLE = /Cannot (read|set|use|convert|destructure)|is not (a function|iterable)|call stack/

/** The work's result, or its error, which must be one of ours and must name a cause. */
export async function outcomeOf(work) {
  try {
    return { result: await work() }
  } catch (error) {
    if (!PawlError.is(error)) throw error
    expect(error.message).not.toMatch(STUMBLE)
    return { error }
  }
}

const SYNTAX = [
  ...'{}[]:,"\'\\#&*!|>-?%@`;\t\n\r \0\ufeff\u2028é',
  '<<',
  '---',
  '!!binary ',
  '&a ',
  '*a',
  '1e999',
]

/** A text with a few slips in it: a part cut out, written twice or replaced, or the end lost. */
export function slipsIn(text) {
  const slip = fc.record({
    at: fc.nat(text.length),
    length: fc.oneof(fc.nat(2), fc.nat(40), fc.nat(text.length)),
    put: fc.option(fc.oneof(fc.constant(''), fc.constantFrom(...SYNTAX), fc.string({ unit: 'binary' }))),
  })
  const commit = (so, { at, length, put }) =>
    so.slice(0, at) + (put ?? so.slice(at, at + length).repeat(2)) + so.slice(at + length)
  return fc.array(slip, { minLength: 1, maxLength: 3 }).map((slips) => slips.reduce(commit, text))
}

function pathsIn(value, path = []) {
  const children = typeof value === 'object' && value ? Object.entries(value) : []
  return [path, ...children.flatMap(([key, child]) => pathsIn(child, [...path, key]))]
}

const ODD = [null, true, 0, -1, 1.5, 1e308, '', ' ', 'constructor', '__proto__', [], [null], [[]], {}]

/** A JSON value with one part of it removed, or replaced by a value of any type. */
export function changesTo(value) {
  const paths = pathsIn(value)
  const other = fc.oneof(fc.constant(undefined), fc.constantFrom(...ODD), fc.jsonValue({ maxDepth: 2 }))
  return fc.tuple(fc.nat(paths.length - 1), other).map(([index, put]) => {
    const [path, root] = [['value', ...paths[index]], structuredClone({ value })]
    const key = path.pop()
    path.reduce((holder, step) => holder[step], root)[key] = put
    const changed = JSON.parse(JSON.stringify(root.value ?? null))
    return {
      changed,
      path: paths[index].join('.'),
      put,
      [fc.toStringMethod]: () => `${paths[index].join('.')} = ${JSON.stringify(put)}`,
    }
  })
}
