import { bareModel } from '../../bench/model.mjs'

/** Children at each of four levels: 1,000 traces, of which 720 are leaves. */
const FAN_OUT = [9, 10, 2, 4]

/** A leaf answers at once. Any other trace delegates, accepts its children, and answers. */
export const STEPS = 720 + 3 * 280

/** Each trace's objective is its own id, and its answer is the number of traces in its subtree. */
function turnOf(prompt) {
  const [id] = prompt[1].content[0].text.split('\n')
  const depth = id === 'root' ? 0 : id.split('.').length
  const children = Array.from(
    { length: FAN_OUT[depth] ?? 0 },
    (_, index) => `${depth ? `${id}.` : 't'}${index + 1}`,
  )
  if (children.length === 0) return '1'
  if (prompt.length === 2) return [['delegate_task', { tasks: children.map((objective) => ({ objective })) }]]
  if (prompt.length === 4) return children.map((task) => ['review_task', { task, decision: 'accept' }])
  const counts = prompt[3].content[0].output.value.match(/^\d+$/gm)
  return String(counts.reduce((sum, count) => sum + Number(count), 1))
}

/** Given the task `root`, it grows the tree and counts its traces. */
export function treeApp() {
  return {
    id: 'tree',
    version: '1',
    model: bareModel(turnOf),
    roles: { node: { instructions: 'Count the traces of your subtree.', delegates: ['node'] } },
    limits: { steps: STEPS, children: 999 },
  }
}
