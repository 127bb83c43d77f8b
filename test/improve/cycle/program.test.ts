import { expect, it } from 'vitest'
import { programOf } from '../../../src/improve/cycle/program.ts'

it.each([
  ['make test', 'make'],
  ['cd app && CI=1 timeout 60 ./bin/make 2>&1 && echo "ok; fine"', 'make'],
  ['npm install && make', 'make'],
  ['(cd app; make)\n', 'make'],
  ['make || true', 'true'],
  ['make; echo done', 'echo'],
  ['make | tail', 'tail'],
  ['make &', 'true'],
  ['echo make', 'echo'],
])('the exit status of %j speaks for %s', (command, program) => {
  expect(programOf(command)).toBe(program)
})
