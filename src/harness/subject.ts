import type { Binding } from '../application/bind.ts'
import type { Application } from '../application/definition.ts'
import { type RunConfigSnapshot, toolsOf } from '../core/declaration.ts'
import type { Setting } from '../improve/race/preregistration.ts'
import type { Task } from '../improve/task.ts'
import type { Model } from '../models/types.ts'
import type { Host } from '../runtime/host.ts'
import { equip, type ModelOptions } from '../runtime/models.ts'
import { activeRevisions, harnessFor, modelsName } from '../runtime/revisions.ts'
import { taskFiles } from '../tasks/origin.ts'
import { codeHash } from './code-hash.ts'
import { checkGradable } from './grade.ts'

export interface MeasureOptions extends ModelOptions {
  /** Store the rollouts as queued, and wait for workers to run them. */
  detach?: boolean
  /** Aborting it stops the work, which the same call resumes. */
  signal?: AbortSignal
}

/** An app as it is measured: with its models, its active harness, and what its scores will be scores of. */
export interface Subject extends Required<Pick<RunConfigSnapshot, 'harness' | 'rollout'>> {
  host: Host
  app: Application
  binding: Binding
  options: MeasureOptions
  /** The model of the role that takes the task. */
  rootModel: Model
  setting: Setting
  /** The tools that a rollout may meet, and can neither run nor simulate. */
  unsimulated: string[]
}

export async function subjectOf(
  host: Host,
  app: Application,
  tasks: readonly Task[],
  { model, detach, signal, ...given }: MeasureOptions,
): Promise<Subject> {
  const binding = await host.registry.register(app)
  const { ref, declaration } = binding
  checkGradable(binding, tasks)
  const { refs, models, baseUrl } = await equip(host, binding, { model, baseUrl: given.baseUrl })

  const standIn = Object.values(refs).some(({ name, via }) => via === 'object' && name.startsWith('pawl-'))
  const setting: Setting = {
    config: ref.configHash,
    model: modelsName(refs),
    ...(Object.values(refs).some(({ via }) => via === 'endpoint') && { endpoint: baseUrl }),
    grader: await codeHash(binding),
    providerClass: standIn ? 'fake-calibration' : 'real',
  }
  return {
    host,
    app,
    binding,
    options: { model, baseUrl, detach, signal },
    rootModel: models.get(`role:${declaration.root}`) as Model,
    harness: harnessFor(declaration, await activeRevisions(host.store, ref.id), setting.model),
    rollout: {
      hidden: declaration.workspace && [...new Set(tasks.flatMap((task) => taskFiles.get(task) ?? []))],
    },
    setting,
    unsimulated: unsimulatedIn(binding),
  }
}

function unsimulatedIn({ declaration, tools, questions }: Binding): string[] {
  const roles = Object.entries(declaration.roles)
  const offered = new Set(roles.flatMap(([, role]) => toolsOf(declaration, role)))
  const blocked = [...offered].filter((name) => {
    const tool = tools.get(name)
    return (
      tool && !tool.simulate && (tool.declaration.effect !== 'read' || tool.declaration.approval !== 'never')
    )
  })
  const asks = roles.some(([name, role]) => role.askHuman && !questions.get(name)?.simulate)
  return asks ? [...blocked, 'ask_human'] : blocked
}
