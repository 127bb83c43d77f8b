import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Tried } from '../../../../src/improve/propose/prompt.ts'
import { experienceOf } from '../../../../src/improve/race/explain.ts'
import type { Report } from '../../../../src/improve/race/report.ts'
import { reportKey } from '../../../../src/improve/race/run.ts'
import { readJson, tolerate, writeJson } from './files.ts'
import { appendLine, readLines } from './lines.ts'

/** What races keep, in the folder `eval` beside the edits. */
export function evalStore(editsDir: string) {
  const folder = join(editsDir, '..', 'eval')
  const usedPath = join(folder, 'used.jsonl')
  const pathOf = (key: string) => join(folder, `${key}.json`)
  const recall = <T>(key: string) => readJson<T>(pathOf(key))

  return {
    pathOf,
    recall,
    async keep<T>(key: string, value: T): Promise<T> {
      await writeJson(pathOf(key), value, { exclusive: true }).catch(tolerate('EEXIST'))
      return (await recall(key)) as T
    },
    markUsed: async (taskHashes: string[]) => void (await appendLine(usedPath, () => taskHashes)),
    usedTasks: async () => new Set((await readLines<string[]>(usedPath))?.flat()),

    /** What races have settled, oldest first. A damaged report, or one by another rule, settles nothing. */
    async tried(): Promise<Tried[]> {
      const settled: { at: string; tried: Tried[] }[] = []
      for (const batch of (await readdir(folder).catch(tolerate('ENOENT'))) ?? []) {
        await recall<Report>(reportKey(batch))
          .then((report) => report && settled.push({ at: report.evaluatedAt, tried: experienceOf(report) }))
          .catch(() => {})
      }
      return settled.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)).flatMap(({ tried }) => tried)
    },
  }
}
