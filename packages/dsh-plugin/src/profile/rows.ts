import { parse, type ScalarTag, stringify } from 'yaml'
import type { Json, JsonObject } from '../../../../src/core/json.ts'

/** One plugin of a profile, or a patch to one. */
export interface Row {
  id: string
  name?: string
  config?: JsonObject
  disabled?: Json
}

/** dsh evaluates `!!js` at boot. Here it is only carried, so that a restated config means the same. */
const expression: ScalarTag = {
  tag: 'tag:yaml.org,2002:js',
  resolve: (source) => ({ __jsExpr: source }),
  identify: (value) => typeof value === 'object' && value !== null && '__jsExpr' in value,
  stringify: ({ value }) => JSON.stringify((value as { __jsExpr: string }).__jsExpr),
}

export function parseRows(text: string): Row[] | undefined {
  try {
    // dsh's parser takes a lone carriage return as a line end, as YAML says. This one does not.
    const rows = parse(text.replace(/\r\n?/g, '\n'), { customTags: [expression], logLevel: 'error' }) ?? []
    return Array.isArray(rows) ? rows : undefined
  } catch {
    return undefined
  }
}

/** Every string is quoted on one line, so no text can pose as YAML or as a marker. */
export function formatRows(rows: object[]): string {
  const quoting = {
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType: 'PLAIN',
    doubleQuotedAsJSON: true,
  } as const
  return stringify(rows, { customTags: [expression], aliasDuplicateObjects: false, ...quoting })
}
