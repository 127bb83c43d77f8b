import { type Edit, targetOf } from '../edit.ts'
import type { Harness } from '../harness.ts'
import { draw } from '../random.ts'

const PROSE = ['set-persona-prefix', 'set-persona-suffix', 'add-guardrail', 'add-memory']

/** Ordinary words, so that filler costs about as many tokens as advice, and none that reads as an order. */
const WORDS = 'amber brook cloud field garden harbor hill meadow morning pebble river valley willow'.split(
  ' ',
)

/**
 * An edit that adds as much text as the given one and says nothing. It never displaces text in the
 * harness, as a control that had lost something would flatter the treatment.
 */
export function controlFor(edit: Edit, { edits }: Harness, seed: string): Edit {
  const content = filler(edit.content.length, seed)
  const adds = PROSE.includes(edit.operation) && !edits.some((each) => targetOf(each) === targetOf(edit))
  return adds ? { ...edit, content } : { component: 'memory', operation: 'add-memory', content }
}

function filler(length: number, seed: string): string {
  let text = ''
  while (text.length < length) text += `${WORDS[Math.floor(draw(`${seed}/${text.length}`) * WORDS.length)]} `
  return `${text.slice(0, length - 1)}.`
}
