import './lineage.css'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { ROOT } from '../../src/core/protocol.ts'
import type { Candidate } from '../../src/core/state.ts'
import { link, type Place } from '../lib/place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'

const NODE = { width: 176, height: 62 }
const GAP = { x: 44, y: 10 }

interface Node {
  candidate: Candidate
  parent?: Node
  x: number
  y: number
}

/** A version stands to the right of its parent. The first shares its row, and each other takes a new one. */
function layOut(candidates: Candidate[]): Node[] {
  const nodes: Node[] = []
  let row = -1
  const place = (parent?: Node) =>
    candidates
      .filter(({ ref }) => ref.parent === parent?.candidate.ref.id)
      .forEach((candidate, index) => {
        if (!parent || index > 0) row++
        const x = parent ? parent.x + NODE.width + GAP.x : 0
        const node = { candidate, parent, x, y: row * (NODE.height + GAP.y) }
        nodes.push(node)
        place(node)
      })
  place()
  return nodes
}

function edge(from: Node, to: Node): string {
  const [x, y, end] = [from.x + NODE.width, from.y + NODE.height / 2, to.y + NODE.height / 2]
  return `M${x} ${y}C${x + GAP.x / 2} ${y} ${x + GAP.x / 3} ${end} ${to.x - 2} ${end}m-6 -4l6 4l-6 4`
}

export function Lineage({
  candidates,
  chosen,
  place,
}: {
  candidates: Candidate[]
  chosen: Candidate
  place: Place
}) {
  const isRoot = ({ ref }: Candidate) => Number(ref.owner === ROOT)
  const nodes = layOut(candidates.toSorted((a, b) => isRoot(b) - isRoot(a)))
  const width = Math.max(...nodes.map(({ x }) => x)) + NODE.width
  const height = Math.max(...nodes.map(({ y }) => y)) + NODE.height
  const frame = useRef<HTMLElement>(null)
  const { x: left = 0, y: top = 0 } = nodes.find((node) => node.candidate === chosen) ?? {}
  useLayoutEffect(() => void frame.current?.scrollTo(left - 2 * GAP.x, top - 2 * NODE.height), [left, top])
  return (
    <nav class="card lineage" aria-label="Lineage" ref={frame}>
      <div style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {nodes.map(
            (node) => node.parent && <path key={node.candidate.ref.id} d={edge(node.parent, node)} />,
          )}
        </svg>
        {nodes.map(({ candidate, x, y }) => (
          <a
            key={candidate.ref.id}
            href={link(place.path, { candidate: candidate.ref.handle })}
            aria-current={candidate === chosen}
            style={{ left: `${x}px`, top: `${y}px`, width: `${NODE.width}px`, height: `${NODE.height}px` }}
            data-row
          >
            <span class="row tight">
              <b class="grow line">{candidate.ref.handle}</b>
              <Badge word={candidate.state} />
            </span>
            <span class="verdicts">
              {candidate.validations.at(-1)?.results.map(({ rule_id, verdict }) => (
                <span key={rule_id} class={toneOf(verdict)} title={`${rule_id}: ${verdict}`}>
                  {{ pass: '✓', fail: '✕', error: '!', not_run: '–' }[verdict]}
                </span>
              )) ?? <small class="muted">Not checked</small>}
            </span>
          </a>
        ))}
      </div>
    </nav>
  )
}
