export type Tone = 'good' | 'bad' | 'wait' | 'busy' | 'quiet'

const WORDS: Partial<Record<Tone, string[]>> = {
  good: ['completed', 'done', 'passed', 'pass', 'adopted', 'accept', 'certified', 'active', 'admitted'],
  bad: ['failed', 'fail', 'error', 'blocked', 'reject'],
  wait: ['waiting', 'unknown', 'revise', 'inconclusive', 'stale', 'suspended'],
  busy: ['running', 'working', 'started', 'racing'],
}

export function toneOf(word: string): Tone {
  return (Object.keys(WORDS) as Tone[]).find((tone) => WORDS[tone]?.includes(word)) ?? 'quiet'
}

/** A state, in its word and its colour. */
export function Badge({ word, tone = toneOf(word) }: { word: string; tone?: Tone }) {
  return <span class={`badge ${tone}`}>{word.replaceAll('_', ' ')}</span>
}
