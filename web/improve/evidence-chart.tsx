import type { RaceView } from '../../src/inspect/races.ts'
import { compact } from '../lib/format.ts'

const [WIDTH, HEIGHT] = [460, 270]
const PLOT = { left: 44, right: WIDTH - 16, top: 10, bottom: HEIGHT - 42 }
/** An edit that falls further behind than this is drawn on the floor. */
const FLOOR = 0.1

/** Steps of the golden angle keep any number of neighbours apart. */
export function colourOf(index: number): string {
  const hue = (270 + index * 137.5) % 360
  return `light-dark(oklch(0.53 0.16 ${hue}), oklch(0.76 0.13 ${hue}))`
}

/** Each edit's wealth, on a log scale, as it walks the held-out tasks towards the threshold. */
export function EvidenceChart({ race: { runners, threshold, result } }: { race: RaceView }) {
  const longest = Math.max(10, ...runners.map(({ path }) => path.at(-1)?.rows ?? 0))
  const step = Math.ceil(longest / 25) * 5
  const end = Math.ceil(longest / step) * step
  const ceiling = threshold * 2.2
  const x = (rows: number) => PLOT.left + ((PLOT.right - PLOT.left) * rows) / end
  const y = (wealth: number) => {
    const height = Math.log(Math.min(ceiling, Math.max(FLOOR, wealth)) / FLOOR) / Math.log(ceiling / FLOOR)
    return PLOT.bottom - (PLOT.bottom - PLOT.top) * height
  }
  const lines = runners.map(({ revision, path }) => ({
    revision,
    points: path.map(({ rows, wealth }) => [x(rows), y(wealth)]),
  }))
  const level = (wealth: number, kind: string) => (
    <g key={wealth} class={kind}>
      <line x1={PLOT.left} x2={PLOT.right} y1={y(wealth)} y2={y(wealth)} />
      <text x={PLOT.left - 6} y={y(wealth) + 4} text-anchor="end">
        {compact(wealth)}×
      </text>
    </g>
  )

  return (
    <svg class="chart" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img">
      <title>The evidence for each edit, against the threshold of {compact(threshold)}</title>
      <rect x={PLOT.left} y={PLOT.top} width={PLOT.right - PLOT.left} height={y(threshold) - PLOT.top} />
      {[FLOOR, 1, 10, 100, 1000].filter((it) => it < threshold / 1.6).map((it) => level(it, 'grid'))}
      {level(threshold, 'threshold')}
      <text class="threshold" x={PLOT.left + 6} y={y(threshold) - 7}>
        Enough evidence to certify
      </text>
      {Array.from({ length: end / step + 1 }, (_, index) => (
        <text key={index} x={x(index * step)} y={PLOT.bottom + 17} text-anchor="middle">
          {index * step}
        </text>
      ))}
      <text x={(PLOT.left + PLOT.right) / 2} y={HEIGHT - 5} text-anchor="middle">
        Held-out tasks, each run with and without the edit
      </text>
      {lines.map(({ revision, points }, index) => {
        // Edits that stand on the same spot line up beside it.
        const earlier = lines
          .slice(0, index)
          .filter((it) => String(it.points.at(-1)) === String(points.at(-1))).length
        return (
          <g key={revision} class="runner" style={{ color: colourOf(index) }}>
            <polyline points={points.join(' ')} stroke-width={revision === result?.winner ? 2.75 : 1.5} />
            <g transform={`translate(${points.at(-1)}) translate(${14 * earlier})`}>
              <circle r="8" />
              <text y="3.7" text-anchor="middle">
                {index + 1}
              </text>
            </g>
          </g>
        )
      })}
    </svg>
  )
}
