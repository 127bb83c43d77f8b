import type { Candidate } from '../../core/state.ts'
import type { RunView, TraceView } from '../../runtime/views.ts'
import { bold, clipped, dim, indent, type Line, red } from '../text.ts'
import { progressLine, verdictLines } from './event.ts'
import { statusSpan } from './result.ts'

/** Each trace with its task, its latest progress and its candidates, and below those its children. */
export function treeLines({ traces, candidates }: RunView): Line[] {
  const byHandle = new Map(candidates.map((candidate) => [candidate.ref.handle, candidate]))
  const handles = new Map(candidates.map(({ ref }) => [ref.id, ref.handle]))
  const children = new Map<string | undefined, TraceView[]>()
  for (const trace of traces) {
    if (!children.get(trace.parent)?.push(trace)) children.set(trace.parent, [trace])
  }

  function candidateLines({ ref, state, validations }: Candidate): Line[] {
    const origin = ref.parent && dim(` forked from ${handles.get(ref.parent)}`)
    return [
      [`${ref.handle} `, statusSpan(state), origin],
      ...indent('  ', verdictLines(validations.at(-1)?.results ?? [])),
    ]
  }

  function draw(trace: TraceView, branch: string, stem: string): Line[] {
    const { id, role, status, review, contract, progress, error } = trace
    const below = children.get(id) ?? []
    const latest = progress.at(-1)
    const details: Line[] = [
      [dim('task '), clipped(contract.objective)],
      ...(latest ? [progressLine(latest)] : []),
      ...(latest?.blockers ?? []).map((blocker) => [dim('blocked by '), clipped(blocker)]),
      ...trace.candidates.flatMap((handle) => candidateLines(byHandle.get(handle) as Candidate)),
      ...(review ? [[dim('review '), `${review.decision} `, clipped(review.notes ?? '', 'dim')]] : []),
      ...(error && trace.parent ? [[red(`${error.code} `), clipped(error.message)]] : []),
    ]
    return [
      [dim(branch), bold(id), ` ${role} `, statusSpan(status)],
      ...indent(dim(stem + (below.length ? '│  ' : '   ')), details),
      ...below.flatMap((child, index) =>
        index < below.length - 1
          ? draw(child, `${stem}├─ `, `${stem}│  `)
          : draw(child, `${stem}└─ `, `${stem}   `),
      ),
    ]
  }

  return (children.get(undefined) ?? []).flatMap((root) => draw(root, '', ''))
}
