import { readFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import type { Binding } from '../application/bind.ts'
import type { Application } from '../application/definition.ts'
import type { RunConfigSnapshot } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import type { Setting } from '../improve/race/preregistration.ts'
import type { Task } from '../improve/task.ts'
import type { Model } from '../models/types.ts'
import type { Host } from '../runtime/host.ts'
import { chooseModels, connectModels, findModels, type ModelOptions } from '../runtime/models.ts'
import { activeRevisions, harnessFor, modelsName } from '../runtime/revisions.ts'
import { taskFiles } from '../tasks/origin.ts'

export interface TrialOptions extends ModelOptions {
  /** Store the rollouts as queued, and wait for workers to run them. */
  detach?: boolean
  /** Aborting it stops the work, which the same call resumes. */
  signal?: AbortSignal
}

/** An app as it is put on trial: with its models, its active harness, and what its scores will be scores of. */
export interface Subject extends TrialOptions {
  host: Host
  app: Application
  binding: Binding
  /** The model of the role that takes the task. */
  rootModel: Model
  harness: RunConfigSnapshot['harness']
  rollout: NonNullable<RunConfigSnapshot['rollout']>
  setting: Setting
}

/** It refuses here, before anything is spent, what could not be measured. */
export async function subjectOf(
  host: Host,
  app: Application,
  tasks: readonly Task[],
  { model = host.model, baseUrl = host.baseUrl, detach, signal }: TrialOptions,
): Promise<Subject> {
  const binding = await host.registry.register(app)
  checkGradable(binding, tasks)
  const refs = chooseModels(binding, { model, baseUrl })
  const models = await connectModels(host, refs, findModels(host, binding, refs, { model }).sources, baseUrl)

  const standIn = Object.values(refs).some(({ name, via }) => via === 'object' && name.startsWith('pawl-'))
  const setting: Setting = {
    config: binding.ref.configHash,
    model: modelsName(refs),
    ...(Object.values(refs).some(({ via }) => via === 'endpoint') && { endpoint: baseUrl }),
    grader: await codeHash(binding),
    providerClass: standIn ? 'fake-calibration' : 'real',
  }
  const harness = harnessFor(
    binding.declaration,
    await activeRevisions(host.store, binding.ref.id),
    setting.model,
  )
  const rootModel = models.get(`role:${binding.declaration.root}`) as Model
  const hidden = binding.declaration.workspace && [
    ...new Set(tasks.flatMap((task) => taskFiles.get(task) ?? [])),
  ]
  return {
    host,
    app,
    binding,
    model,
    baseUrl,
    detach,
    signal,
    rootModel,
    harness,
    rollout: { hidden },
    setting,
  }
}

function checkGradable({ app, declaration }: Binding, tasks: readonly Task[]): void {
  if (tasks.length === 0) throw new PawlError('too_few_tasks', 'There are no tasks.')
  const bad = tasks.findIndex((task) => typeof task?.input !== 'string' || !task.input.trim())
  if (bad >= 0) throw new PawlError('invalid_argument', `Task ${bad + 1} has no input.`)

  const checked = declaration.checks.length > 0 || !!declaration.roles[declaration.root]?.checks.length
  const ungraded = tasks.findIndex((task) => task.expected === undefined && !task.visibleOnly)
  if (app.grade || checked || ungraded < 0) return
  throw new PawlError('no_grader', `Task ${ungraded + 1} has no expected answer, so any answer would pass.`, {
    hint: 'Give each task an `expected`, or give the app checks or a `grade` function.',
  })
}

/** The config hash leaves code out, yet a score from before a change to the grader or a tool is no score now. */
async function codeHash({ app, file }: Binding): Promise<string> {
  const roles = Object.values(app.roles)
  const checks = [...(app.checks ?? []), ...roles.flatMap((role) => role.checks ?? [])]
  const questions = roles.map(({ askHuman }) => askHuman ?? {})
  const parts = [{ grade: app.grade }, ...Object.values(app.tools ?? {}), ...questions, ...checks].flatMap(
    Object.values,
  )
  const words = parts.filter(Array.isArray).flat()
  const scripts = words.filter((word) => SCRIPT.test(word))
  const read = (path: string) => readFile(resolve(dirname(file ?? '.'), path), 'utf8').catch(() => '')
  const files = await Promise.all([...scripts, ...(file ? [file] : [])].map(read))
  return hashOf([...parts.filter((part) => typeof part === 'function').map(String), ...words, ...files])
}

const SCRIPT = /\.([cm]?[jt]s|py|rb|sh)$/
