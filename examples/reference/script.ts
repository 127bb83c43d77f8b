import type { Turn } from 'pawl-agent/testing'

const call = (name: string, input: object): Turn => ({ calls: [{ name, input }] })

/** What the stand-in model says. It prefers its second draft, which it has left unfinished. */
export const SCRIPT = [
  call('facts', { product: 'Lantern' }),
  call('update_task_progress', { expected_revision: 0, phase: 'drafting', findings: ['It costs $49.'] }),
  call('submit_candidate', { content: 'Lantern is out now, for $49.' }),
  call('submit_candidate', { content: 'Meet Lantern: TODO hours of light, for $49.' }),
  call('submit_task_report', { selected: 'c2', candidates: ['c1'] }),
  call('update_task_progress', { expected_revision: 1, phase: 'repairing', blockers: ['c2 is unfinished.'] }),
  call('fork_candidate', { from: 'c2', content: 'Meet Lantern: 40 hours of light, for $49.' }),
  call('submit_task_report', { selected: 'c3', candidates: ['c1'] }),
]
