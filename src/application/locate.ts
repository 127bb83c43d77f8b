import { readFileSync } from 'node:fs'
import type { Jiti } from 'jiti'

/** The parts of a Babel syntax node that lead from an app to one of its values. */
interface Node {
  loc: { start: { line: number; column: number } }
  name?: string
  value?: Node | string
  key?: Node
  id?: Node
  init?: Node
  expression?: Node
  declaration?: Node
  declarations?: Node[]
  arguments?: Node[]
  properties?: Node[]
  elements?: (Node | null)[]
  type: string
}

/** `line:column` of a place in a module's default export, or of the nearest that is written out in that file. */
export function locateInCode(jiti: Jiti, file: string, path: readonly PropertyKey[]): string | undefined {
  let start: Node['loc']['start'] | undefined
  // A plugin's `pre` sees the tree as it was parsed, before any other has rewritten it.
  const pre = ({ ast }: { ast: { program: { body: Node[] } } }) => {
    start = follow(ast.program.body, path)?.loc.start
  }
  jiti.transform({ source: readFileSync(file, 'utf8'), ts: true, babel: { plugins: [{ pre }] } })
  return start && `${start.line}:${start.column + 1}`
}

function follow(statements: Node[], path: readonly PropertyKey[]): Node | undefined {
  const variables = statements.flatMap((it) => (it.declaration ?? it).declarations ?? [])

  /** Sees through a variable, a cast, and a call such as `tool({ … })`. */
  const literal = (node: Node | undefined): Node | undefined => {
    const inner = node?.name
      ? variables.find(({ id }) => id?.name === node.name)?.init
      : (node?.expression ?? node?.arguments?.[0])
    return inner ? literal(inner) : node
  }

  let place = statements.find(({ type }) => type === 'ExportDefaultDeclaration')
  let value = literal(place?.declaration)
  for (const step of path) {
    const part =
      value?.elements?.[step as number] ??
      value?.properties?.find(({ key }) => (key?.name ?? key?.value) === step)
    if (!part) break
    place = part
    value = literal(part.key ? (part.value as Node) : part)
  }
  return place
}
