import {
  Composer,
  type CST,
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  visit,
} from 'yaml'
import { PawlError } from '../core/errors.ts'
import { checkDepth, checkNesting } from '../core/json.ts'
import type { AppSource } from './mistakes.ts'

/** The parser looks for each alias's anchor among all of them. */
const MAX_ALIASES = 1000

const QUOTE_IT = 'Put text that holds ": " or a quote inside quotes, or on the lines below a |.'

/** The parser speaks of its grammar. These name the slips that lead there. */
const HINTS: Partial<Record<ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: `${QUOTE_IT} Indent the keys of one level alike.`,
  UNEXPECTED_TOKEN: QUOTE_IT,
  MULTILINE_IMPLICIT_KEY: 'Write this line as `key: value`, with a plain space. A comment starts with #.',
  BAD_DQ_ESCAPE: 'Inside double quotes, write each backslash twice.',
}

const TEXTS = ['instructions', 'description', 'judge', 'match', 'notMatch']
const COMMANDS = ['command', 'lookup', 'simulate']
const VARIABLES = ['env', 'headers']

/** The value of an app file, and a way to find its parts. JSON is YAML, so one parser reads both. */
export function parseApp(file: string, text: string) {
  const lines = new LineCounter()
  const place = (offset: number) => `${lines.linePos(offset).line}:${lines.linePos(offset).col}`
  const mistake = (offset: number, message: string, hint?: string) =>
    new PawlError('invalid_app', `${file}:${place(offset)}: ${message}`, { hint })

  // The parser's own search for repeated keys takes time in the square of their number.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' })
  const [first, second] = composer.compose(tokensIn(text, lines), true, text.length)
  const document = first as Document.Parsed
  const [error] = document.errors
  if (error) throw mistake(error.pos[0], error.message, HINTS[error.code])
  if (second) throw mistake(second.range[0], 'A second document begins here, and an app file holds one.')

  let aliases = 0
  visit(document, {
    Alias(_, { range }) {
      if (++aliases > MAX_ALIASES) throw mistake(range?.[0] ?? 0, `An app may have ${MAX_ALIASES} aliases.`)
    },
    Map(_, { items }) {
      const seen = new Set<unknown>()
      for (const key of items.map((item) => item.key).filter(isScalar)) {
        if (seen.has(key.source))
          throw mistake(key.range?.[0] ?? 0, `The key "${key.source}" is repeated. Keys must be unique.`)
        seen.add(key.source)
      }
    },
    Pair(_, { key, value }) {
      if (!isScalar(key)) return
      for (const word of wordsOf(String(key.value), value).filter(isScalar)) {
        // As a number, 3.10 would reach the program as 3.1, and 0644 as 644.
        if (typeof word.value === 'number') word.value = word.source
      }
      if (!TEXTS.includes(String(key.value)) || !isScalar(value) || value.type !== 'PLAIN') return
      const end = value.range?.[1] ?? 0
      if (/^ +#\S/.test(text.slice(end, end + 80))) {
        const hint = 'Put the text in quotes. If a comment is meant, put a space after the #.'
        throw mistake(end, 'The # here starts a comment, which would cut the text short.', hint)
      }
    },
  })
  const app = document.toJS()
  checkNesting(app)

  const locate: NonNullable<AppSource['locate']> = (path) => {
    const parent = document.getIn(path.slice(0, -1), true)
    const node = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && key.value === path.at(-1))?.key
      : document.getIn(path, true)
    if (isNode(node) && node.range) return place(node.range[0])
    return path.length ? locate(path.slice(0, -1)) : undefined
  }
  return { app, locate }
}

/** A command's arguments, or the values of variables. A schema's field of the same name has a `type`. */
function wordsOf(key: string, value: unknown): unknown[] {
  if (isSeq(value)) return COMMANDS.includes(key) ? value.items : []
  const variables = VARIABLES.includes(key) && isMap(value) && !value.has('type')
  return variables ? value.items.map((item) => item.value) : []
}

/** It stops at the first error, or the first level too deep, as the parser would keep all that follow. */
function* tokensIn(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine)
  lines.addNewLine(0)
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token
      if (token.type === 'error') return
    }
    // Beside the open collections, the stack holds the document and the scalar that is being read.
    checkDepth(parser.stack.length - 2)
  }
  yield* parser.end()
}
