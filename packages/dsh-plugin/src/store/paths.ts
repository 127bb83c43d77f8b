import { dirname, join, resolve } from 'node:path'

export const LEDGER = './harness2-ledger.jsonl'

/** Relative paths start from `folder`. By default, edit bodies lie beside the ledger. */
export function locate(folder: string, ledger = LEDGER, edits = '') {
  const ledgerPath = resolve(folder, ledger)
  return { ledgerPath, editsDir: resolve(folder, edits || join(dirname(ledgerPath), 'edits')) }
}
