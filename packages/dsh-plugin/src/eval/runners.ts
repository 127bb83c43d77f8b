import type { Setting } from '../../../../src/improve/race/preregistration.ts'
import type { RaceHost } from '../../../../src/improve/race/run.ts'
import { draw } from '../../../../src/improve/random.ts'
import { INCUMBENT } from '../../../../src/improve/rollout.ts'
import type { Task } from '../../../../src/improve/task.ts'
import { matchesExpected } from '../../../../src/tasks/match.ts'
import { PLUGIN } from '../harness.ts'
import type { Profile } from '../profile/profile.ts'
import type { Revision } from '../profile/revision.ts'
import { causeIn, type Exit } from '../profile/run.ts'
import { type Conditions, headless, modelOf } from './headless.ts'

export type Runner = Pick<Setting, 'model' | 'providerClass'> & Pick<RaceHost, 'rollout'>

const MAX_STEPS = 40

export async function realRunner(profile: Profile, { plan }: Revision, given: Conditions): Promise<Runner> {
  const conditions = { ...given, cycles: plan.entries.some(({ id }) => id === PLUGIN) }
  const incumbent = await headless(profile, plan.patchBefore, conditions)
  const revision = await headless(profile, plan.patchAfter, conditions)
  return {
    providerClass: 'real',
    model: await modelOf(revision),
    async rollout({ arm, task }) {
      const { result, ...exit } = await (arm === INCUMBENT ? incumbent : revision)(task.input, MAX_STEPS)
      if (!result) return { status: 'outage', message: `dsh gave no result. ${causeIn(exit.stderr)}` }
      if (result.outage) return { status: 'outage', message: result.outage }
      if (result.unavailable) return { status: 'unavailable', tool: result.unavailable }
      return { status: 'scored', score: Number(passes(task, exit)), tokens: result.tokens.count }
    },
  }
}

function passes({ checker, expected = null }: Task, { code, stdout }: Exit): boolean {
  if (checker)
    return stdout.includes(checker.successMarker) && checker.successExitCodes.some((each) => each === code)
  return code === 0 && matchesExpected(stdout, expected)
}

/** Both arms toss the same fair coin. It shows what a race does with no gain to find, and costs nothing. */
export const fakeRunner: Runner = {
  providerClass: 'fake-calibration',
  model: 'coin',
  rollout: async ({ batch, row, arm }) => ({
    status: 'scored',
    score: Math.round(draw(`${batch}/${row}/${arm}`)),
    tokens: 0,
  }),
}
