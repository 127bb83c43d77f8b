import { sha256 } from '../core/hash.ts'

/** The last 52 bits of a hash, as a number in [0, 1). */
export const fractionOf = (hash: string) => Number.parseInt(hash.slice(-13), 16) / 2 ** 52

/** A random number in [0, 1) that its seed alone decides, so that a restart draws it again. */
export const draw = (seed: string) => fractionOf(sha256(seed))

export function shuffled<T>(items: readonly T[], seedOf: (item: T) => string): T[] {
  return items
    .map((item) => ({ item, place: draw(seedOf(item)) }))
    .sort((a, b) => a.place - b.place)
    .map(({ item }) => item)
}
