import { useLayoutEffect, useRef } from 'preact/hooks'
import type { StepDetail } from '../../src/inspect/request.ts'
import type { RunResult } from '../../src/runtime/result.ts'
import { post } from '../lib/api.ts'
import { useData } from '../lib/data.ts'
import { address, link } from '../lib/place.ts'
import { openRun } from '../runs/new-run.tsx'
import { Ask } from '../ui/action.tsx'
import { Block } from '../ui/block.tsx'
import { Fold } from '../ui/fold.tsx'
import { Problem } from '../ui/notices.tsx'
import { Parts, Request } from './request.tsx'

/** A link that opens a step, on a page of the timeline that holds it. */
export const stepLink = (id: string, seq: number) => link(['runs', id], { step: seq, before: seq + 50 })

export function StepPanel({ id, seq }: { id: string; seq: number }) {
  const { data, error } = useData<StepDetail>(address(['runs', id, 'steps', seq]))
  const panel = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => void panel.current?.scrollIntoView({ block: 'nearest' }), [!data])

  return (
    <div class="card padded stack step" ref={panel}>
      <Problem error={error} />
      {data && <Content id={id} {...data} />}
      <div class="row">
        <Ask
          label="Rewind to here"
          title={`Rewind to step ${seq}?`}
          confirm="Rewind"
          act={() => post(address(['runs', id, 'rewind']), { to: seq })}
        >
          <p>Later steps are undone, and stay in the journal. The run then waits for you to resume it.</p>
        </Ask>
        <Ask
          label="Fork from here"
          title={`Fork from step ${seq}?`}
          confirm="Fork"
          act={() => post<RunResult>(address(['runs', id, 'fork']), { at: seq }).then(openRun)}
        >
          <p>A new run begins with the steps up to this one. This run stays as it is.</p>
        </Ask>
      </div>
    </div>
  )
}

function Content({ id, event, request }: StepDetail & { id: string }) {
  const artifact = event.type === 'tool.finished' && event.artifact?.handle
  return (
    <>
      {event.type === 'turn.started' && <Block value={event.contract.objective} />}
      {event.type === 'context.compacted' && <Block value={event.summary} />}
      {event.type === 'repair.requested' && <Block value={event.feedback} />}
      {event.type === 'model.replied' && <Parts content={event.content} />}
      {event.type === 'tool.finished' && (
        <Block value={event.outcome.ok ? event.outcome.value : event.outcome.message} />
      )}
      <div class="folds">
        {artifact && <Fold title={`Artifact ${artifact}`} body={() => <Body id={id} handle={artifact} />} />}
        {request && (
          <Fold
            title="Exact request"
            note={`to ${request.model}${request.seq === event.seq ? '' : `, answered at step ${request.seq}`}`}
            body={() => <Request request={request} />}
          />
        )}
        <Fold title="Stored event" note={event.type} body={() => <Block value={event} />} />
      </div>
    </>
  )
}

export function useBody(id: string, handle: string | undefined) {
  return useData<{ content: string }>(handle && address(['runs', id, 'bodies', handle]))
}

function Body({ id, handle }: { id: string; handle: string }) {
  const { data, error } = useBody(id, handle)
  return data ? <Block value={data.content} /> : <Problem error={error} />
}
