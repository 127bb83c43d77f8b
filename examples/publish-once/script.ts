import { scriptedModel } from 'pawl-agent/testing'

const draft = (content: string) => ({ name: 'submit_candidate', input: { content } })

/** Stands in for a model. It selects a draft that fails a check, and then repairs it. */
export const model = scriptedModel([
  { calls: [{ name: 'changes' }] },
  {
    calls: [
      draft('A new release is out.'),
      draft('Version 2.4 exports to CSV, and TODO.'),
      draft('Version 2.4 is out.'),
    ],
  },
  { calls: [{ name: 'submit_task_report', input: { selected: 'c2', candidates: ['c1', 'c3'] } }] },
  {
    calls: [
      {
        name: 'fork_candidate',
        input: { from: 'c2', content: 'Version 2.4 exports to CSV, and searches twice as fast.' },
      },
    ],
  },
  { calls: [{ name: 'submit_task_report', input: { selected: 'c4' } }] },
])
