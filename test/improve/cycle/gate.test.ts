import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { gateV3, gateV4 } from '../../../src/improve/cycle/gate.ts'
import { DEFAULT_SETTINGS } from '../../../src/improve/cycle/settings.ts'

const arm = (completion: boolean, toolFailures = 0, stepCount = 2, tokenCost = 100) => ({
  completion,
  toolFailures,
  stepCount,
  tokenCost,
})
const DONE = arm(true)
const STUCK = arm(false, 4, 5)

/** Each edit is its treatment and then its controls. They are named a and b. */
function evidenceOf(edits, components = ['memory', 'guardrails']) {
  const named = edits.map(([metrics, ...controls], at) => ({ candidateId: 'ab'[at], metrics, controls }))
  return {
    baselineMetrics: arm(false, 3, 1),
    trials: named.map(({ candidateId, metrics }, at) => ({
      candidateId,
      metrics,
      component: components[at],
      valid: true,
      applicability: 'applied',
    })),
    controlMetrics: named.flatMap((each) => each.controls),
    controlAssignments: named
      .filter((each) => each.controls.length)
      .map(({ candidateId, controls }) => ({ candidateId, metrics: controls })),
  }
}

const decide = (edits, options = {}, components = undefined) =>
  gateV4(evidenceOf(edits, components), { screen: () => 'ok', maxAppliedEdits: 1, ...options })

describe('Gate-v4', () => {
  it('ranks by the differences that are past the noise', () => {
    expect(decide([[DONE, arm(false, 4, 3), arm(false, 3, 3)]]).gate.candidates[0]).toMatchObject({
      delta: { completion: 1, toolFailures: 3.5, stepCount: 1 },
      deadbanded: { completion: 1, toolFailures: 3.5, stepCount: 0 },
      rank: 2.75,
    })
  })

  it.each([
    ['no gain', [DONE, DONE, DONE], undefined],
    ['a loss within the noise', [arm(true, 1, 3, 125), DONE, DONE], undefined],
    ['over a quarter more tokens', [arm(true, 0, 2, 126), STUCK, STUCK], 'regression'],
    ['more steps', [arm(true, 0, 4), DONE, DONE], 'regression'],
    ['lost completion', [arm(false), DONE, DONE], 'regression'],
    ['giving up', [arm(false, 0, 1, 10), STUCK, STUCK], 'low-evidence'],
    ['controls that disagree', [DONE, DONE, arm(false)], 'low-evidence'],
    ['controls two failures apart', [DONE, STUCK, arm(false, 2, 5)], 'low-evidence'],
    ['one control', [DONE, STUCK], 'low-evidence'],
  ])('rules on %s', (_, edit, reason) => {
    expect(decide([edit]).reason).toBe(reason)
  })

  it('lets each edit stand on its own controls, except in an archive', () => {
    const good = [DONE, STUCK, STUCK]
    const unstable = [DONE, DONE, STUCK]
    expect(decide([unstable, good]).applied).toEqual(['b'])
    expect(decide([unstable, good], { archived: true }).reason).toBe('low-evidence')
    expect(decide([[DONE], good]).applied).toEqual(['b'])
    expect(decide([[DONE], good], { archived: true }).applied).toEqual(['a'])
  })

  it('applies a second edit only to another component', () => {
    const edits = [
      [DONE, DONE, DONE],
      [DONE, STUCK, STUCK],
    ]
    expect(decide(edits, { maxAppliedEdits: 2 }).applied).toEqual(['b', 'a'])
    expect(decide(edits, { maxAppliedEdits: 2 }, ['memory', 'memory']).applied).toEqual(['b'])
  })

  it('admits an edit whatever the other one did, and only if it completed', () => {
    const metrics = fc.tuple(fc.boolean(), fc.nat(3), fc.nat(3), fc.nat(200)).map((values) => arm(...values))
    const edit = fc.array(metrics, { minLength: 1, maxLength: 3 })
    const property = fc.property(edit, edit, (a, b) => {
      const admitted = (edits) => decide(edits, { maxAppliedEdits: 2 }).applied?.includes('a') ?? false
      expect(admitted([a, b])).toBe(admitted([a]))
      if (admitted([a])) expect([a.length, a[0].completion]).toEqual([3, true])
    })
    fc.assert(property, { seed: 5, numRuns: 3000 })
  })
})

it('Gate-v3 applies every gain over the baseline, best first', () => {
  const decideV3 = (...edits) => gateV3(evidenceOf(edits), DEFAULT_SETTINGS.metricWeights)
  expect(decideV3([arm(true, 1)], [DONE])).toEqual({ applied: ['b', 'a'] })
  expect(decideV3([arm(true, 9)], [arm(true, 9)])).toEqual({ reason: 'regression', rejected: ['a'] })
})
