import {
  type Context,
  context,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace as tracing,
} from '@opentelemetry/api'
import { failureOf } from '../core/errors.ts'
import type { Environment } from '../models/types.ts'
import type { Journal } from '../store/journal.ts'
import { closing, type Description, opening } from './attributes.ts'
import type { Activity, Observe } from './observer.ts'

/**
 * Runs one owner's time with a run inside a span, and gives `work` the means to add spans under it. The
 * first such span is noted beside the run, and each later one is its child, whatever process makes it.
 */
export async function traced(journal: Journal, env: Environment, work: (observe: Observe) => Promise<void>) {
  const { state, run } = journal
  const tracer = tracing.getTracer('pawl-agent')
  const withContent = env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.toLowerCase() === 'true'
  const common = { 'gen_ai.conversation.id': run.id, 'pawl.rollout': state.snapshot.rollout && true }

  function describe(span: Span, { attributes, content, error }: Description): void {
    span.setAttributes({ ...attributes, ...(withContent && span.isRecording() && content?.()) })
    if (error) span.setAttribute('error.type', error).setStatus({ code: SpanStatusCode.ERROR })
  }

  async function inside<T>(
    span: Span,
    task: () => Promise<T>,
    close: (result: T) => Description,
  ): Promise<T> {
    try {
      const result = await context.with(tracing.setSpan(context.active(), span), task)
      describe(span, close(result))
      return result
    } catch (error) {
      describe(span, { attributes: {}, error: failureOf(error).code })
      throw error
    } finally {
      span.end()
    }
  }

  const { id: app, version } = state.snapshot.application
  const first = run.notes.span
  const attributes = {
    ...common,
    'gen_ai.operation.name': 'invoke_workflow',
    'gen_ai.workflow.name': app,
    'pawl.app.version': version,
  }
  const caller = tracing.getSpanContext(context.active())
  const workflow = tracer.startSpan(
    `invoke_workflow ${app}`,
    { attributes, links: first && caller && [{ context: caller }] },
    first ? tracing.setSpanContext(context.active(), { ...first, isRemote: true }) : context.active(),
  )

  // Parents are named outright, so that they are right with no context manager too.
  const open = new Map<string | undefined, Span>()
  const parentOf = ({ kind, trace }: Activity): Context =>
    tracing.setSpan(context.active(), open.get(kind === 'agent' ? trace.parent : trace.id) ?? workflow)

  const observe: Observe = async (activity, task) => {
    const { name, attributes, content } = opening(state, activity)
    const kind = activity.kind === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL
    const { id } = activity.trace
    const span = tracer.startSpan(
      name,
      { kind, attributes: { ...common, 'pawl.trace': id, ...attributes } },
      parentOf(activity),
    )
    describe(span, { attributes: {}, content })
    // A judge's calls belong under the validation that made them.
    const holder = activity.kind === 'agent' || activity.kind === 'validation'
    const outer = open.get(id)
    if (holder) open.set(id, span)
    return inside(span, task, (result) => closing(state, activity, result)).finally(() => {
      if (holder && outer) open.set(id, outer)
    })
  }

  await inside(
    workflow,
    async () => {
      const { traceId, spanId, traceFlags } = workflow.spanContext()
      if (!first) await journal.annotate({ span: { traceId, spanId, traceFlags } })
      await work(observe)
    },
    () => ({
      attributes: { 'pawl.run.status': state.life.status, 'pawl.run.cost': state.usage.cost },
      error: state.life.error?.code,
    }),
  )
}
