import * as z from 'zod'
import type { ModelObject } from '../models/types.ts'
import { scriptedModel } from '../testing/scripted-model.ts'
import { type AppSource, invalidApp } from './mistakes.ts'
import { mistakesIn, WORDING } from './shape.ts'

const reply = z.strictObject({
  text: z.string().optional(),
  calls: z.array(z.strictObject({ name: z.string(), input: z.unknown().optional() })).optional(),
})
const turn = z.preprocess((text) => (typeof text === 'string' ? { text } : text), reply)
const shape = z.object({ model: z.strictObject({ script: z.array(turn) }) })

/** Data can't hold a model object, so `model: { script }` is how such an app runs with no key. */
export function scriptedModelOf(app: unknown, source: AppSource): ModelObject {
  const { data, error } = shape.safeParse(app, WORDING)
  if (!data) throw invalidApp(source, mistakesIn(error))
  return scriptedModel(data.model.script, { record: false })
}
