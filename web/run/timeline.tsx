import './timeline.css'
import { useLayoutEffect } from 'preact/hooks'
import { ROOT } from '../../src/core/protocol.ts'
import type { Timeline as Page, Step } from '../../src/inspect/timeline.ts'
import { compact, duration, visible } from '../lib/format.ts'
import { near, type Place } from '../lib/place.ts'
import { StepPanel } from './step.tsx'
import type { Draft } from './stream.ts'

/** A gap shorter than this is bookkeeping, and not worth a label. */
const NOTABLE = 50
/** Of a reply that is still coming, only the end is shown. */
const TAIL = 2000

interface Props {
  id: string
  page: Page
  drafts: Record<string, Draft>
  place: Place
}

export function Timeline({ id, page: { steps, older }, drafts, place }: Props) {
  const { trace, before, step: open } = place.query
  const writing = Object.entries(drafts).filter(([name]) => !before && (!trace || name === trace))
  useFollowing(!open)

  return (
    <section class="stack" aria-label="Timeline">
      {older && <a href={near(place, { before: steps[0]?.seq, step: undefined })}>Earlier steps</a>}
      <ol class="timeline">
        {steps.map((step, index) => {
          const previous = steps.findLast((it, at) => at < index && (!it.trace || it.trace === step.trace))
          const isOpen = String(step.seq) === open
          return (
            <li key={step.seq} class={`${step.tone ?? 'plain'} ${step.undone ? 'undone' : ''}`}>
              <a href={near(place, { step: isOpen ? undefined : step.seq })} aria-expanded={isOpen} data-row>
                <Line step={step} took={step.at - (previous ?? step).at} />
              </a>
              {isOpen && <StepPanel id={id} seq={step.seq} />}
              {step.barrier && <p class="barrier">No rewind past here: {step.barrier} can't be taken back</p>}
            </li>
          )
        })}
        {writing.map(([name, { text, reasoning, notice }]) => (
          <li key={name} class="model writing">
            <div>
              <span class="row tight">
                <b>{notice ? 'Waiting' : text ? 'Writing' : 'Thinking'}</b>
                {name !== ROOT && <span class="tag">{name}</span>}
              </span>
              <span class="prose">{visible((notice ?? text ?? reasoning ?? '').slice(-TAIL))}</span>
            </div>
          </li>
        ))}
      </ol>
      {before && <a href={near(place, { before: undefined, step: undefined })}>Latest steps</a>}
    </section>
  )
}

function Line({ step: { seq, at, title, text, trace, tokens, undone }, took }: { step: Step; took: number }) {
  const figures = [
    tokens && `${compact(tokens.input + tokens.output)} tokens`,
    took >= NOTABLE && duration(took),
  ]
  return (
    <>
      <span class="row tight">
        <b class="line">{title}</b>
        {trace && trace !== ROOT && <span class="tag">{trace}</span>}
        {undone && <span class="tag">undone</span>}
        <small class="grow figure muted">{figures.filter(Boolean).join(' · ')}</small>
        <small class="seq" title={new Date(at).toLocaleString()}>
          {seq}
        </small>
      </span>
      {text && <span class="said">{visible(text)}</span>}
    </>
  )
}

/** A reader who has scrolled to the end stays there as the run goes on. */
function useFollowing(wanted: boolean): void {
  const atEnd = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 8
  useLayoutEffect(() => {
    if (wanted && atEnd) scrollTo(0, document.documentElement.scrollHeight)
  })
}
