import { useState } from 'preact/hooks'
import { clip } from '../../src/core/json.ts'
import { plural, pretty, visible } from '../lib/format.ts'

const SHOWN = 20_000

/** Text or JSON from a person, a model or a tool, exactly as it is. */
export function Block({ value }: { value: unknown }) {
  const [whole, setWhole] = useState(false)
  const text = pretty(value) ?? ''
  return (
    <>
      <pre class={typeof value === 'string' ? 'block prose' : 'block'}>
        {visible(whole ? text : clip(text, SHOWN))}
      </pre>
      {!whole && text.length > SHOWN && (
        <button type="button" onClick={() => setWhole(true)}>
          Show all {plural(text.length, 'character')}
        </button>
      )}
    </>
  )
}
