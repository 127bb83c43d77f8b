import { PawlError } from '../../../../src/core/errors.ts'
import type { JsonObject } from '../../../../src/core/json.ts'
import { admissibility } from '../../../../src/improve/admissibility.ts'
import { changeOf, type Edit, targetOf } from '../../../../src/improve/edit.ts'
import { describeHarness, PLUGIN, paragraphs, proseOf } from '../harness.ts'
import type { Row } from '../profile/rows.ts'

const PROMPT_ROW = 'system-prompt'

/** One `persona` up to dsh 0.1.0, and a prefix and a suffix from 0.1.3. Each ignores the other's keys. */
type PersonaKeys = 'single' | 'split'

export function personaKeysOf(rows: Row[]): PersonaKeys | undefined {
  const config = rows.find((row) => row.id === PROMPT_ROW)?.config ?? {}
  if ('persona' in config) return 'single'
  return 'personaPrefix' in config || 'personaSuffix' in config ? 'split' : undefined
}

/** A ledger may be old, or another program's, so its edits are screened again against today's profile. */
export function checkEdits(edits: Edit[], earlier: Edit[], dump: Row[]): void {
  if (new Set(edits.map(targetOf)).size < edits.length) {
    throw new PawlError('conflicting-edits', 'Two of the edits change the same setting.')
  }
  const rows = dump.map(({ id, disabled }) => ({ id, enabled: disabled !== true }))
  for (const [index, edit] of edits.entries()) {
    const change = changeOf(edit)
    // Only a running dsh knows its tools, which is why a tool order needs a smoke command.
    const tools = (change && 'order' in change ? change.order : []).map((name) => ({ name, description: '' }))
    const harness = describeHarness({
      persona: '',
      tools,
      rows,
      edits: [...earlier, ...edits.slice(0, index)],
    })
    const { code, reason } = admissibility(edit, harness)
    if (code !== 'ok') throw new PawlError(code === 'unknown-row' ? 'row-missing' : 'unrenderable', reason)
    if (/\{\{(?!(model|provider)\}\})/.test(edit.content)) {
      throw new PawlError('unrenderable', 'In a profile, dsh would read the {{ in this edit as a variable.')
    }
  }
}

/** The patch rows that put a stack of edits, oldest first, on top of the user's own rows. */
export function renderRows(stack: Edit[], dump: Row[], keys: PersonaKeys | undefined): Row[] {
  const patches = new Map<string, Row>()
  function find(id: string): Row {
    const row = dump.find((each) => each.id === id)
    if (!row) throw new PawlError('row-missing', `The profile has no row ${id}.`)
    return row
  }
  function patch(id: string, fields: Omit<Row, 'id'>): void {
    const { name } = find(id)
    patches.set(id, { id, ...(name && { name }), ...patches.get(id), ...fields })
  }
  // dsh replaces a row's config whole, so every key that it had is restated.
  const configure = (id: string, values: JsonObject) =>
    patch(id, { config: { ...find(id).config, ...patches.get(id)?.config, ...values } })

  for (const change of stack.map(changeOf)) {
    if (change?.operation === 'set-tool-order') configure(PROMPT_ROW, { toolOrder: change.order })
    if (change?.operation === 'set-harness2-config') configure(PLUGIN, { [change.key]: change.value })
    if (change?.operation === 'enable-row') patch(change.text, { disabled: false })
    if (change?.operation === 'disable-row') patch(change.text, { disabled: true })
  }
  const prose = proseOf(stack)
  if (prose.before || prose.after) configure(PROMPT_ROW, personaOf(prose, find(PROMPT_ROW), keys))
  return [...patches.values()]
}

function personaOf({ before, after }: ReturnType<typeof proseOf>, row: Row, keys: PersonaKeys | undefined) {
  function own(key: string): string {
    const text = row.config?.[key] ?? ''
    if (typeof text === 'string') return text
    throw new PawlError('unrenderable', `The profile computes its ${key}, so no text can be added to it.`)
  }
  if (!keys) throw new PawlError('unrenderable', `The ${PROMPT_ROW} row has no persona setting.`)
  if (keys === 'single') return { persona: paragraphs(before, own('persona'), after) }
  return {
    ...(before && { personaPrefix: paragraphs(before, own('personaPrefix')) }),
    ...(after && { personaSuffix: paragraphs(own('personaSuffix'), after) }),
  }
}
