import { check, defineApplication, tool } from 'pawl-agent'
import { scriptedModel } from 'pawl-agent/testing'
import { z } from 'zod'
import { call } from '../support/runtime.ts'

export const simpleApp = (script, more = {}) =>
  defineApplication({
    id: 'simple',
    version: '1',
    model: scriptedModel(script),
    roles: { main: { instructions: 'Help.', tools: Object.keys(more.tools ?? {}), askHuman: true } },
    ...more,
  })

export const REFUND = { order: 'A-1', cents: 4200 }

/** Refunds an order. `paid` holds each payment that reached the bank, whether or not its reply came back. */
export function shop({ loseReply = false, ...options } = {}) {
  const paid = []
  const refund = tool({
    input: z.object({ order: z.string(), cents: z.int() }),
    approval: !loseReply,
    run(payment) {
      paid.push(payment)
      if (loseReply && paid.length === 1)
        throw Object.assign(new Error('The bank hung up.'), { code: 'ECONNRESET' })
      return 'Paid.'
    },
    ...options,
  })
  const script = [call('refund', REFUND), 'The refund is settled.']
  return { paid, app: simpleApp(script, { id: loseReply ? 'payouts' : 'shop', tools: { refund } }) }
}

/** The same model, which says each text a word at a time. `before` is awaited ahead of each word. */
export function wordByWord(model, before) {
  const split = () =>
    new TransformStream({
      async transform(part, controller) {
        if (part.type !== 'text-delta') return controller.enqueue(part)
        for (const delta of part.delta.split(/(?<= )/)) {
          await before(delta)
          controller.enqueue({ ...part, delta })
        }
      },
    })
  const doStream = async (options) => ({
    stream: (await model.doStream(options)).stream.pipeThrough(split()),
  })
  return { ...model, doStream }
}

const NOTES = (speed) =>
  `Version 1.3\n\nExports run ${speed} faster.\nSign-in no longer loops after a password reset.\nNode 18 is no longer supported.`

const TEAM = {
  editor: [
    call('update_task_progress', {
      expected_revision: 0,
      phase: 'research',
      work_items: [{ title: 'Read the commits' }, { title: 'Draft the notes' }],
      questions: ['Is anything in this release a breaking change?'],
    }),
    call('delegate_task', {
      tasks: [{ objective: 'Sum up the features' }, { objective: 'Find the breaking changes' }],
    }),
    { calls: ['t1', 't2'].map((task) => ({ name: 'review_task', input: { task, decision: 'accept' } })) },
    call('update_task_progress', {
      expected_revision: 1,
      phase: 'drafting',
      work_items: [{ title: 'Read the commits', done: true }, { title: 'Draft the notes' }],
      findings: ['Support for Node 18 was dropped.'],
    }),
    NOTES('TODO times'),
    NOTES('ten times'),
    NOTES('three times'),
  ],
  researcher: [call('commits', { since: 'v1.2' }), 'Exports are 3x faster, and Node 18 is gone.'],
}

/** Delegates, keeps progress, fails a rule and then a judge, and publishes its third draft. */
export function releaseNotes(more = {}) {
  const model = scriptedModel(({ system, step, prompt }) => {
    const turn = TEAM[/^You are the (\w+)/.exec(system)?.[1]]?.[step]
    const usage = { input: 900 + 310 * step, output: 60 + 9 * step }
    if (turn) return { ...(typeof turn === 'string' ? { text: turn } : turn), usage, delay: 60 }
    const wrong = JSON.stringify(prompt).includes('ten times')
    const reason = wrong ? 'The commits say three times faster, not ten.' : 'Each claim matches a commit.'
    return JSON.stringify({ verdict: wrong ? 'fail' : 'pass', reason })
  })
  return defineApplication({
    id: 'release-notes',
    version: '1',
    model,
    prices: { 'pawl-scripted/script': { input: 3, output: 15 } },
    roles: {
      editor: { instructions: 'You are the editor.', delegates: ['researcher'], progress: true },
      researcher: { instructions: 'You are the researcher.', tools: ['commits'] },
    },
    tools: {
      commits: tool({
        description: 'List the commits since a tag',
        input: z.object({ since: z.string() }),
        effect: 'read',
        run: () => ['Make exports 3x faster', 'Fix the sign-in loop', 'Drop Node 18'],
      }),
    },
    checks: [
      check.notMatch('no-placeholder', /TODO/),
      check.judge('faithful', 'Every claim is supported by the commits.'),
    ],
    adopt: { run: () => ({ post: 'notes-1-3' }) },
    ...more,
  })
}
