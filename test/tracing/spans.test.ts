import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks'
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base'
import { check } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { expect, it, onTestFinished } from 'vitest'
import { call, openRuntime } from '../support/runtime.ts'
import { newStore } from '../support/store.ts'

function register({ manager = true } = {}) {
  const exporter = new InMemorySpanExporter()
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  )
  if (manager) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable())
  onTestFinished(() => {
    trace.disable()
    context.disable()
  })
  return () => exporter.getFinishedSpans()
}

/** Each span, after the names of those above it. */
function paths(spans) {
  const byId = new Map(spans.map((span) => [span.spanContext().spanId, span]))
  const pathOf = (span) =>
    span.parentSpanContext ? `${pathOf(byId.get(span.parentSpanContext.spanId))} > ${span.name}` : span.name
  return spans.map((span) => pathOf(span).replace(/invoke_\w+ |execute_tool |(?<=chat) \S+/g, ''))
}

const scripts = {
  Lead: [
    call('delegate_task', { tasks: [{ role: 'helper', objective: 'private task' }] }),
    call('review_task', { task: 't1', decision: 'accept' }),
    'private answer',
  ],
  Help: [call('pay', { note: 'private input' }), 'private report'],
}
const appWith = (pay) => ({
  id: 'shop',
  version: '1',
  model: scriptedModel(({ system, step }) => scripts[system]?.[step] ?? '{"verdict":"pass"}'),
  roles: {
    lead: { instructions: 'Lead', delegates: ['helper'] },
    helper: { instructions: 'Help', tools: ['pay'] },
  },
  tools: { pay },
  checks: [check.judge('polite', 'It is polite.')],
  adopt: { run: () => 'private receipt' },
})

it.each([true, false])(
  'gives the right parents across delegation and a resume (context manager: %s)',
  async (manager) => {
    const spans = register({ manager })
    const [store, app] = [await newStore(), appWith({ approval: true, run: () => 'Paid.' })]
    const first = await openRuntime({ store })
    const { id, pending } = await first.run(app, 'Go.')
    await first.approve(id, pending[0].id)
    await first.close()
    await (await openRuntime({ store })).resume(id, { app })

    expect(new Set(spans().map((span) => span.spanContext().traceId)).size).toBe(1)
    expect(paths(spans())).toEqual([
      ...['lead > chat', 'lead > delegate_task', 'lead > helper > chat', 'lead > helper', 'lead'].map(
        (path) => `shop > ${path}`,
      ),
      'shop',
      ...[
        'helper > pay',
        'helper > chat',
        'helper > validate',
        'helper',
        'chat',
        'review_task',
        'chat',
        'validate > chat',
        'validate',
        'adopt',
      ].map((path) => `shop > shop > lead > ${path}`),
      'shop > shop > lead',
      'shop > shop',
    ])
  },
)

it("lies under the caller's span, and over a tool's own", async () => {
  const spans = register()
  const tracer = trace.getTracer('test')
  const app = appWith({ run: () => tracer.startSpan('POST').end() })
  const runtime = await openRuntime()
  await tracer.startActiveSpan('request', (span) => runtime.run(app, 'Go.').finally(() => span.end()))
  expect(paths(spans())).toContain('request > shop > lead > helper > pay > POST')
})

it('follows the GenAI conventions, and holds no content', async () => {
  const spans = register()
  const run = () => Promise.reject(new Error('private error'))
  await (await openRuntime()).run(appWith({ run }), 'private task', { id: 'order-7' })
  const named = (name) => spans().find((span) => span.name.startsWith(name))
  expect(named('chat')).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.conversation.id': 'order-7',
      'gen_ai.provider.name': expect.any(String),
      'gen_ai.usage.input_tokens': 10,
      'gen_ai.usage.output_tokens': 5,
    },
  })
  expect(named('execute_tool pay')).toMatchObject({
    status: { code: SpanStatusCode.ERROR },
    attributes: { 'gen_ai.tool.name': 'pay', 'error.type': 'tool_error' },
  })
  expect(
    JSON.stringify(spans().map(({ name, attributes, events, status }) => [name, attributes, events, status])),
  ).not.toContain('private')
})

it('holds content on request', async () => {
  const spans = register()
  const runtime = await openRuntime({ env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' } })
  await runtime.run(appWith({ run: () => 'Paid.' }), 'Go.')
  expect(JSON.parse(spans()[0].attributes['gen_ai.input.messages'])[1]).toEqual({
    role: 'user',
    parts: [{ type: 'text', content: 'Go.' }],
  })
  expect(spans().find(({ name }) => name === 'execute_tool pay').attributes).toMatchObject({
    'gen_ai.tool.call.arguments': '{"note":"private input"}',
    'gen_ai.tool.call.result': 'Paid.',
  })
})
