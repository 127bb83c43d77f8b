import { isDeepStrictEqual } from 'node:util'
import { messageOf, PawlError } from '../../../../src/core/errors.ts'
import { verifyReport } from '../../../../src/improve/race/report.ts'
import { distinctTasks, tasksHash } from '../../../../src/improve/task.ts'
import { readTasks } from '../../../../src/tasks/read.ts'
import { readDesign } from '../eval/design.ts'
import { headless, modelOf } from '../eval/headless.ts'
import type { Profile } from '../profile/profile.ts'
import { incumbentOf, type Revision } from '../profile/revision.ts'
import { readJson } from '../store/files.ts'

export interface EvaluationOptions {
  evaluation?: string
  prereg?: string
  tasks?: string
  allowUnevaluated?: boolean
}

export async function readReport(path: string | undefined): Promise<unknown> {
  const report = await (path === undefined ? undefined : readJson(path))?.catch((cause) => {
    throw new PawlError('evaluation-invalid', messageOf(cause), { cause })
  })
  if (report !== undefined) return report
  throw new PawlError(
    'evaluation-required',
    path ? `There is no report at ${path}.` : 'No report was given.',
    {
      hint: '`harness2-eval run` makes one.',
    },
  )
}

/** Refuses unless a report certifies exactly this revision, on the model that the profile uses now. */
export async function requireEvaluation(profile: Profile, revision: Revision, options: EvaluationOptions) {
  if (options.allowUnevaluated && !options.evaluation) {
    if (process.env.HARNESS2_ALLOW_UNEVALUATED === '1') {
      return { evaluation: 'forced-unevaluated', verdict: 'forced-unevaluated' }
    }
    throw new PawlError(
      'evaluation-force-env-required',
      '--allow-unevaluated also needs HARNESS2_ALLOW_UNEVALUATED=1.',
    )
  }
  const { manifest, plan } = revision
  const report = verifyReport(await readReport(options.evaluation), {
    revisionId: manifest.revId,
    edits: plan.edits,
    incumbent: incumbentOf(revision),
    planToken: manifest.planToken,
    ...(options.tasks && { tasksHash: tasksHash(distinctTasks(await readTasks(options.tasks))) }),
  })
  const { preregistration } = report
  const design = options.prereg && (await readDesign(options.prereg))
  if (design && !isDeepStrictEqual({ ...preregistration, ...design }, preregistration)) {
    throw new PawlError('evaluation-mismatch', `The report does not follow ${options.prereg}.`)
  }
  const model = await modelOf(await headless(profile, plan.patchBefore))
  if (model !== preregistration.setting.model) {
    throw new PawlError(
      'evaluation-mismatch',
      `The report is for ${preregistration.setting.model}, and the profile uses ${model}.`,
    )
  }
  return {
    evaluation: 'accept',
    verdict: 'accept',
    evaluationReportHash: report.reportHash,
    batchId: report.batchId,
  }
}
