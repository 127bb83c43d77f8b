import { z } from 'zod'
import { PawlError } from '../../../../src/core/errors.ts'
import { checked } from '../../../../src/improve/options.ts'
import { designSchema } from '../../../../src/improve/race/preregistration.ts'
import { readJson } from '../store/files.ts'

const schema = z.strictObject({ ...designSchema.shape, budget: z.int().min(0).default(400) })

/** The choices that a `--prereg` file may make, with the defaults for the rest. */
export async function readDesign(path: string | undefined): Promise<z.infer<typeof schema>> {
  const design = path === undefined ? {} : await readJson(path)
  if (design === undefined) throw new PawlError('prereg-missing', `There is no file ${path}.`)
  return checked(schema, design)
}
