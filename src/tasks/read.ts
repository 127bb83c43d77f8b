import { createReadStream } from 'node:fs'
import { realpath, stat } from 'node:fs/promises'
import { z } from 'zod'
import { bytesOf } from '../core/bytes.ts'
import { decode } from '../core/decode.ts'
import { choices, messageOf, PawlError } from '../core/errors.ts'
import { checkSize, clip, type Json, textOf } from '../core/json.ts'
import type { Task } from '../improve/task.ts'
import { csvEntries } from './csv.ts'
import { columnKey, type Entry, invalid } from './entry.ts'
import { isObject, jsonEntries } from './json.ts'
import { taskFiles } from './origin.ts'
import { countingRows } from './row-count.ts'

/** The columns or fields to read, where they are not named `input` and `expected`. */
export interface Columns {
  input?: string
  /** `false` says that the file has no answers, whatever other columns it has. */
  expected?: string | false
}

/** Reads a JSONL, JSON or CSV file. Every fault is a `PawlError` that names the file, the place and the cause. */
export async function readTasks(path: string, columns: Columns = {}): Promise<Task[]> {
  try {
    const text = await readText(path)
    const inputNames = columns.input ? [columns.input] : ['input', 'prompt']
    const entries = text.trim() ? (isJson(path, text) ? jsonEntries : csvEntries)(text, inputNames) : []
    if (entries.length === 0) throw new PawlError('invalid_tasks', 'the file holds no task.')
    const tasks = entries.map((entry) => taskOf(entry, inputNames, columns.expected))
    checkAnswers(tasks, entries)
    const file = await realpath(path)
    for (const task of tasks) taskFiles.set(task, file)
    return tasks
  } catch (error) {
    const { code, hint } = PawlError.is(error) ? error : { code: 'invalid_tasks', hint: undefined }
    throw new PawlError(code, `${path}: ${messageOf(error)}`, { hint, cause: error })
  }
}

const isJson = (path: string, text: string) =>
  /\.(nd)?jsonl?$/i.test(path) || (!/\.[ct]sv$/i.test(path) && /^\s*[[{]/.test(text))

async function readText(path: string): Promise<string> {
  checkSize('task file', (await stat(path)).size)
  const rows = countingRows(createReadStream(path), (start) => isJson(path, start.toString()))
  const bytes = await bytesOf(rows, 'task file')
  try {
    return decode(bytes)
  } catch {
    throw new PawlError('invalid_tasks', 'the file is not UTF-8 text.', { hint: 'Save it as UTF-8.' })
  }
}

const checkerSchema = z.object({
  type: z.literal('stdout-exit'),
  successMarker: z.string(),
  successExitCodes: z.array(z.int()).min(1).default([0]),
})

const OWN_FIELDS = ['', 'id', 'checker', 'visibleonly']

function taskOf(
  { place, value }: Entry,
  inputNames: readonly string[],
  expectedName: Columns['expected'],
): Task {
  if (!isObject(value))
    throw invalid(place, `a task must be an object with ${JSON.stringify(inputNames[0])}.`)
  const names = Object.keys(value)
  const keys = names.map(columnKey)
  const listed = () => choices(names.filter(Boolean).map((name) => JSON.stringify(clip(name, 40))))
  const field = (name: string): Json | undefined => {
    const key = columnKey(name)
    if (keys.indexOf(key) !== keys.lastIndexOf(key))
      throw invalid(place, `two fields are named ${JSON.stringify(name)}.`)
    const found = names[keys.indexOf(key)]
    return found === undefined ? undefined : value[found]
  }

  const stated = inputNames.map(field).find((each) => each !== undefined)
  if (stated === undefined) {
    throw invalid(
      place,
      `there is no ${JSON.stringify(inputNames[0])}.`,
      `Name the field that holds the input. ${listed()}`,
    )
  }
  const task: Task = { input: stated === null ? '' : textOf(stated) }
  if (!task.input.trim()) throw invalid(place, 'the input is empty.')
  checkSize('task', Buffer.byteLength(task.input))

  const [id, checker] = [field('id'), field('checker')]
  const expected = expectedName === false ? undefined : field(expectedName ?? 'expected')
  if (id != null) task.id = textOf(id)
  if (expected != null) task.expected = expected
  if (String(field('visibleOnly')).toLowerCase() === 'true') task.visibleOnly = true
  if (checker != null) {
    const result = checkerSchema.safeParse(checker)
    if (!result.success) throw invalid(place, `the checker is not valid.\n${z.prettifyError(result.error)}`)
    task.checker = result.data
  }

  if (typeof expected === 'number' && Math.abs(expected) > Number.MAX_SAFE_INTEGER) {
    throw invalid(place, 'the expected number is too large to read exactly.', 'Put it in double quotes.')
  }
  if (expected != null || expectedName === false || task.checker || task.visibleOnly) return task

  if (expected === null) throw invalid(place, 'it has no expected answer.', 'Fill it in, or remove the task.')
  // If one of the other columns holds the answers, leaving it unread would let any answer count as right.
  const known = [...OWN_FIELDS, ...inputNames.map(columnKey)]
  if (expectedName || keys.some((key) => !known.includes(key))) {
    const hint = `Name the column that holds the answer (--expected-column), or say that none does (--no-expected-column). ${listed()}`
    throw invalid(place, `there is no ${JSON.stringify(expectedName ?? 'expected')}.`, hint)
  }
  return task
}

/** A row with no answer among rows with one is a slip or a footer, and would be graded by another rule. */
function checkAnswers(tasks: readonly Task[], entries: readonly Entry[]): void {
  if (!tasks.some((task) => task.expected !== undefined && !task.visibleOnly)) return
  const bare =
    entries[tasks.findIndex((task) => task.expected === undefined && !task.checker && !task.visibleOnly)]
  if (bare)
    throw invalid(bare.place, 'it has no expected answer, and other tasks do.', 'Fill it in, or remove it.')
}
