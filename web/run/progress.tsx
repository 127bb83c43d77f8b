import type { TaskProgressRevision } from '../../src/core/protocol.ts'
import type { TraceView } from '../../src/runtime/views.ts'
import { Diff } from '../ui/diff.tsx'
import { Fold } from '../ui/fold.tsx'
import { Empty } from '../ui/notices.tsx'

/** Revisions before the last few are folded away. */
const SHOWN = 10

export function Progress({ traces }: { traces: TraceView[] }) {
  const keeping = traces.filter(({ progress }) => progress.length)
  if (keeping.length === 0) {
    return (
      <Empty title="No progress was recorded">
        Give a role <code>progress: true</code>, and each revision of its plan and findings appears here as a
        diff.
      </Empty>
    )
  }
  return keeping.map(({ id, role, progress }) => {
    const revisions = (part: TaskProgressRevision[]) =>
      part.toReversed().map((it) => (
        <div key={it.revision} class="stack close">
          <span class="label">Revision {it.revision}</span>
          <Diff before={linesOf(progress[it.revision - 2])} after={linesOf(it)} />
        </div>
      ))
    return (
      <section key={id} class="card padded stack" aria-label={`Progress of ${id}`}>
        <h2>
          {role} <span class="tag">{id}</span>
        </h2>
        {revisions(progress.slice(-SHOWN))}
        {progress.length > SHOWN && (
          <Fold title="Earlier revisions" body={() => revisions(progress.slice(0, -SHOWN))} />
        )}
      </section>
    )
  })
}

function linesOf(progress: TaskProgressRevision | undefined): string {
  if (!progress) return ''
  const each = (label: string, notes: string[] = []) => notes.map((note) => `${label}: ${note}`)
  return [
    `Phase: ${progress.phase}`,
    ...(progress.work_items ?? []).map(({ title, done }) => `${done ? 'Done' : 'To do'}: ${title}`),
    ...each('Finding', progress.findings),
    ...each('Hypothesis', progress.hypotheses),
    ...each('Question', progress.questions),
    ...each('Blocker', progress.blockers),
    ...each('Why', progress.rationale ? [progress.rationale] : []),
  ].join('\n')
}
