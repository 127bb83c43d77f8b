import { AxGEPA, AxMockAIService, ax } from '@ax-llm/ax'
import { EDITS, type Method } from './world.ts'

const TRAIN = 100
const VALIDATION = 60

/**
 * The real Ax GEPA at its defaults. An adapter stands in for its model and its proposer, which offers
 * the world's edits in turn. GEPA stacks edits, so it has found the good one if its result holds it.
 */
export const gepa: Method = async ({ random, rollout, good }) => {
  const examples = (count: number) => Array.from({ length: count }, () => ({ question: String(random()) }))
  const editsIn = (texts: object) =>
    [
      ...Object.values(texts)
        .join()
        .matchAll(/<edit (\d+)>/g),
    ].map(([, id]) => Number(id))
  const calls = { evaluations: 0, proposals: 0, fallbacks: 0 }

  const gepaAdapter = {
    evaluate(batch: readonly { question: string }[], texts: Record<string, string>) {
      calls.evaluations++
      const edit = editsIn(texts).find((each) => each === good)
      const scores = batch.map(({ question }) => rollout(Number(question), edit))
      return { scores, outputs: scores.map((score) => ({ answer: String(score) })) }
    },
    make_reflective_dataset: () => ({}),
    propose_new_texts(texts: Record<string, string>, _dataset: unknown, components: readonly string[]) {
      const edit = calls.proposals++ % EDITS
      return Object.fromEntries(components.map((name) => [name, `${texts[name]} <edit ${edit}>`]))
    },
  }
  // Ax swallows an adapter's exceptions and falls back on the model and the metric, so count those.
  const fallBack = () => {
    calls.fallbacks++
    throw new Error('Ax went around the adapter.')
  }
  const studentAI = new AxMockAIService({ chatResponse: fallBack })
  const optimizer = new AxGEPA({ studentAI, seed: 1 + Math.floor(random() * 2 ** 30) })
  const result = await optimizer.compile(ax('question:string -> answer:string'), examples(TRAIN), fallBack, {
    validationExamples: examples(VALIDATION),
    maxMetricCalls: 2000,
    gepaAdapter,
  })

  const texts = result.optimizedProgram?.componentMap
  if (!texts || !calls.evaluations || !calls.proposals || calls.fallbacks) {
    throw new Error(`Ax did not run on the adapter alone: ${JSON.stringify(calls)}`)
  }
  const kept = editsIn(texts)
  return kept.find((edit) => edit === good) ?? kept[0]
}
