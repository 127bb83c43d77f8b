import type { Usage } from '../../src/core/state.ts'

export const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format
export const percent = new Intl.NumberFormat('en', { style: 'percent' }).format
export const signed = (value: number) => `${value < 0 ? '−' : '+'}${Math.abs(value).toFixed(2)}`

export const plural = (count: number, noun: string) =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`

export const tokensOf = ({ inputTokens, outputTokens }: Usage) => compact(inputTokens + outputTokens)

/** It has no symbol, as an app's prices are in any currency. */
export const costOf = ({ cost }: Usage) => cost?.toFixed(cost < 1 ? 4 : 2)

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const

export function duration(time: number): string {
  const [unit, size] = UNITS.find(([, size]) => time >= size) ?? ['ms', 1]
  return `${(time / size).toFixed(unit === 's' && time < 10_000 ? 1 : 0)} ${unit}`
}

export function ago(at: number): string {
  const time = Date.now() - at
  return time < 10_000 ? 'just now' : `${duration(time)} ago`
}

export const pretty = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2))

/** Spells out the characters that reorder text or hide in it, so that what is approved is what was seen. */
export const visible = (text: string) =>
  text.replace(
    /[\u200b\u202a-\u202e\u2066-\u2069\u{e0001}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  )
