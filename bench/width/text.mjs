// Text that nobody chose: it is drawn from the seed, and has quotes, escapes, line ends and several scripts.
let state = Number.parseInt(process.env.SEED ?? '1', 16) || 1

function random(below) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0
  return Math.floor((state / 2 ** 32) * below)
}

const pick = (among) => among[random(among.length)]
const several = (count, make) => Array.from({ length: count }, make)

const ALPHABETS = [
  ...several(12, () => 'etaoinshrdlucmfwyp'),
  '0123456789',
  'éøßñ',
  'данные',
  '注文返金',
  '🙂📦',
]
const GAPS = [...several(12, () => ' '), ', ', '. ', '\n', '\t', ' "', '\\', ': {', '/']

function word() {
  const letters = [...pick(ALPHABETS)]
  return several(1 + random(9), () => pick(letters)).join('') + pick(GAPS)
}

const PHRASES = several(2000, () => several(1 + random(12), word).join(''))

/** About `size` characters. */
export function prose(size) {
  const phrases = []
  for (let length = 0; length < size; length += phrases.at(-1).length) phrases.push(pick(PHRASES))
  return phrases.join('')
}

/** About `size` characters of JSON. */
export const records = (size) =>
  several(Math.ceil(size / 100), (_, id) => ({
    id,
    paid: random(1e5) / 100,
    tags: [id % 7],
    note: prose(40),
  }))
