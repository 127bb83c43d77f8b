import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { hashOf } from 'pawl-agent'
import { expect, test } from 'vitest'

// The RFC 8785 vectors of github.com/cyberphone/json-canonicalization (Apache-2.0).
const folder = process.env.PAWL_DATA
if (!folder) throw new Error('Set PAWL_DATA to the folder that holds jcs/.')

test.each(['arrays', 'french', 'structures', 'unicode', 'values', 'weird'])(
  'the hash of %s is that of its canonical bytes',
  (name) => {
    const read = (side) => readFileSync(join(folder, 'jcs', `${name}.${side}.json`))
    const digest = createHash('sha256').update(read('output')).digest('hex')
    expect(hashOf(JSON.parse(read('input').toString()))).toBe(`sha256:${digest}`)
  },
)
