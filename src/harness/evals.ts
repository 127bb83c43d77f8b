import { hashOf } from '../core/hash.ts'
import type { Host } from '../runtime/host.ts'
import type { Store } from '../store/store.ts'
import { add } from './logs.ts'
import type { Evaluation, Example } from './tally.ts'

export type EvalRecord = Evaluation & { id: string; at: number }

const evalLog = (app: string) => `evals/${app}`
/** Examples are kept apart from their eval, as each quotes a rollout. */
const exampleLog = (app: string) => `examples/${app}`

/**
 * The batch in which to measure something now. An unfinished one is taken up again. A finished one never is:
 * code and services that we can't see may have changed since.
 */
export async function batchFor(store: Store, app: string, measured: unknown): Promise<string> {
  const finished = (await store.readLog<EvalRecord>(evalLog(app))).filter(({ errors }) => errors === 0)
  const stem = `eval-${hashOf(measured).slice(-24)}`
  return `${stem}-${new Set(finished.map(({ id }) => id).filter((id) => id.startsWith(stem))).size + 1}`
}

export async function noteEval({ store, now }: Host, app: string, id: string, evaluation: Evaluation) {
  for (const { cause, examples } of evaluation.failures) {
    for (const example of examples) {
      const run = await store.find(example.run)
      if (run) await add(store, exampleLog(app), { group: `${id} ${cause}`, example }, run)
    }
  }
  const failures = evaluation.failures.map((group) => ({ ...group, examples: [] }))
  await add<EvalRecord>(store, evalLog(app), { ...evaluation, failures, id, at: now() })
}

/** Oldest first. One that was resumed is given as it last stood. */
export async function evalsOf(store: Store, app: string): Promise<EvalRecord[]> {
  const examples = new Map<string, Map<string, Example>>()
  for (const { group, example } of await store.readLog<{ group: string; example: Example }>(
    exampleLog(app),
  )) {
    examples.set(group, (examples.get(group) ?? new Map()).set(example.run, example))
  }
  const evals = new Map((await store.readLog<EvalRecord>(evalLog(app))).map((record) => [record.id, record]))
  for (const { id, failures } of evals.values()) {
    for (const group of failures) group.examples = [...(examples.get(`${id} ${group.cause}`)?.values() ?? [])]
  }
  return [...evals.values()]
}
