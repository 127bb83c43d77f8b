import { choices, PawlError } from '../core/errors.ts'
import { type Json, textOf } from '../core/json.ts'
import {
  CONTENT_FORMS,
  changeOf,
  componentOf,
  type Edit,
  OPERATIONS,
  type Operation,
} from '../improve/edit.ts'
import { isObject } from '../tasks/json.ts'
import { readJsonFile } from './input.ts'

/** A race spends tasks for good, so a file with one malformed edit is refused whole. */
export async function readEdits(file: string): Promise<Edit[]> {
  const mistake = (cause: string) => new PawlError('invalid_edits', `${file}: ${cause}`)
  const values = [await readJsonFile(file)].flat()
  if (values.length === 0) throw mistake('the file holds no edit.')
  return values.map((value, index) => {
    const edit = editOf(value)
    if (typeof edit === 'string') throw mistake(`edit ${index + 1}: ${edit}`)
    return edit
  })
}

/** The edit, or what is wrong with it. */
function editOf(value: Json): Edit | string {
  if (!isObject(value) || typeof value.operation !== 'string')
    return 'it must be an object with "component", "operation" and "content".'
  const { operation } = value
  const component = componentOf(operation)
  if (!component)
    return `there is no operation ${JSON.stringify(operation)}. ${choices(Object.keys(OPERATIONS))}`
  if ((value.component ?? component) !== component) return `the component of ${operation} is "${component}".`

  const form = CONTENT_FORMS[operation as Operation]
  const edit = { component, operation, content: textOf(value.content ?? '') }
  const change = changeOf(edit)
  const fits = change && !('text' in change && (typeof value.content !== 'string' || !change.text.trim()))
  return fits ? edit : `the content of ${operation} must be ${form}.`
}
