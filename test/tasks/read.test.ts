import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import { matchesExpected } from '../../src/tasks/match.ts'
import { readTasks } from '../../src/tasks/read.ts'

const folder = mkdtempSync(join(tmpdir(), 'pawl-tasks-'))
afterAll(() => rmSync(folder, { recursive: true }))

function read(name, content, columns) {
  writeFileSync(join(folder, name), content)
  return readTasks(join(folder, name), columns)
}

const TASKS = [
  { input: 'Café, "to go"\nplease', expected: 'order' },
  { input: 'Lost card', expected: 'card' },
]
const QUOTED = '"Café, ""to go""\nplease"'
const LINES = TASKS.map((task) => JSON.stringify(task))

test.each([
  ['plain.csv', `input,expected\n${QUOTED},order\nLost card,card\n`],
  [
    'EXCEL.CSV',
    `\ufeffsep=;\nInput;Expected;\n${QUOTED};order;\n;;\nLost card;card;\n`.replaceAll('\n', '\r\n'),
  ],
  ['titled.tsv', `[Draft] "Tasks\n\nnote\t INPUT \texpected\n\t${QUOTED}\torder\n\nx\tLost card\tcard`],
  ['joined.csv', `input,expected\n${QUOTED}, order\ninput,expected\nLost card,card`],
  ['lines.jsonl', `\ufeff${LINES.join('\r\n\r\n')}\r\n`],
  ['lines.json', LINES.join('\n')],
  ['array.jsonl', JSON.stringify(TASKS, null, 2)],
  ['array.json', `[${LINES.join(',\n')}]`],
  ['wrapped.json', `{"canary": "x", "examples": [\n${LINES.join(',\n')}]}`],
  ['no-extension', LINES.join('\n')],
])('%s reads as the clean file does', async (name, content) => {
  expect(await read(name, content)).toEqual(TASKS)
})

test('columns can be named, in any letter case', async () => {
  const tasks = [{ input: 'a', expected: 'b' }]
  expect(await read('a.csv', 'Text,Right answer\na,b', { input: 'text', expected: 'right_answer' })).toEqual(
    tasks,
  )
  expect(await read('a.json', '{"examples":[{"input":"a","target":"b"}]}', { expected: 'target' })).toEqual(
    tasks,
  )
})

test('reads dsh tasks, tasks with no answer, and tasks from failed runs', async () => {
  const checker = { type: 'stdout-exit', successMarker: 'OK', successExitCodes: [0] }
  const dsh = JSON.stringify({ tasks: [{ id: 't1', prompt: 'Fix it', checker }] })
  expect(await read('a.json', dsh)).toEqual([{ id: 't1', input: 'Fix it', checker }])
  expect(await read('a.csv', 'input\nWrite a poem')).toEqual([{ input: 'Write a poem' }])
  expect(await read('a.csv', 'input,topic\nSing,art', { expected: false })).toEqual([{ input: 'Sing' }])
  const mixed = [
    { input: 'a', expected: 0 },
    { input: 'b', visibleOnly: true },
  ]
  expect(await read('a.json', JSON.stringify(mixed))).toEqual(mixed)
})

test('any text survives each format', async () => {
  const text = fc
    .string({ unit: fc.constantFrom(...'a,;"\t\n{}[]:|\\é '), maxLength: 12 })
    .map((each) => `<${each}>`)
  const property = fc.asyncProperty(
    fc.array(fc.record({ input: text, expected: text }), { minLength: 1 }),
    async (tasks) => {
      const cell = (value) => `"${value.replaceAll('"', '""')}"`
      const rows = tasks.map(({ input, expected }) => `${cell(input)};${cell(expected)}`)
      expect(await read('a.csv', ['input;expected', ...rows].join('\n'))).toEqual(tasks)
      expect(await read('a.jsonl', tasks.map((task) => JSON.stringify(task)).join('\n'))).toEqual(tasks)
      expect(await read('a.json', JSON.stringify({ tasks }, null, 1))).toEqual(tasks)
    },
  )
  await fc.assert(property, { seed: 1, numRuns: 60 })
})

test.each([
  ['a.csv', `Title\ninput,expected\n${QUOTED},x\n\nHello, you,y`, 'line 6: it has 3 values'],
  ['a.csv', 'input,expected\na,b\n"c,d\ne,f', 'line 3: a double quote'],
  ['a.csv', 'input,expected\na,b\nTotal: 1', 'line 3: it has no expected answer'],
  ['a.csv', 'input,expected\n,b', 'line 2: the input is empty'],
  ['a.csv', 'input,expected,Expected\na,b,c', 'two fields are named "expected"'],
  ['a.csv', 'input,Intent\na,b', 'line 2: there is no "expected"'],
  ['a.csv', 'input,expected\na,\nb,', 'line 2: it has no expected answer'],
  ['a.json', `[\n${LINES.join(',\n')},\n]`, 'line 4: it is not valid JSON'],
  ['a.json', `[\n${LINES.join(',\n')},\n`, 'line 3: it is not valid JSON'],
  ['a.csv', 'text,category\na,b', 'no column is named "input"'],
  ['a.csv', Buffer.from('input\nCafé', 'latin1'), 'not UTF-8'],
  ['a.csv', 'input,expected\n', 'holds no task'],
  ['a.jsonl', `${LINES[0]}\n\n{"input": "a",}`, 'line 3: it is not valid JSON'],
  ['a.jsonl', `// exported\n${LINES.join('\n')}`, 'line 1: it is not valid JSON'],
  ['a.json', '[\n{"input": "a"}\n{"input": "b"}]', 'line 3: it is not valid JSON'],
  ['a.json', '[{"input": "a"}, 7]', 'task 2: a task must be an object'],
  ['a.json', '{"examples": [{"input": "a", "target": "b"}]}', 'task 1: there is no "expected"'],
  ['a.json', '{"train": [{"input": "a"}], "test": [{"input": "b"}]}', '"train" and "test"'],
  ['a.json', '[{"input": "a", "expected": 12345678901234567891}]', 'too large to read exactly'],
  ['a.json', '[{"prompt": "a", "checker": {"type": "regex"}}]', 'the checker is not valid'],
])('%s names the place and the cause (case %#)', async (name, content, message) => {
  await expect(read(name, content)).rejects.toMatchObject({
    code: 'invalid_tasks',
    message: expect.stringContaining(message),
  })
})

test('a file past the row limit is refused by name', async () => {
  const refusal = { code: 'too_large', message: expect.stringContaining('1,000,000 rows') }
  await expect(read('a.jsonl', '{"input":"a"}\n'.repeat(1_000_001))).rejects.toMatchObject(refusal)
})

test('an answer matches whatever its case, outer space or JSON layout', () => {
  expect(matchesExpected(' Card_Arrival\n', 'card_arrival')).toBe(true)
  expect(matchesExpected('True', true)).toBe(true)
  expect(matchesExpected('{ "b": 2, "a": "X" }', { a: 'x', b: 2 })).toBe(true)
  expect(matchesExpected('4', '4.0')).toBe(true)
  expect(matchesExpected('4.50', 4.5)).toBe(true)
  expect(matchesExpected('lost card', 'lost\u00a0card')).toBe(true)
  expect(matchesExpected('3.1', '3.10')).toBe(false)
  expect(matchesExpected('7', '007')).toBe(false)
  expect(matchesExpected('not card_arrival', 'card_arrival')).toBe(false)
  expect(matchesExpected('{', { a: 1 })).toBe(false)
})
