import { bareModel } from '../model.mjs'

/** Children at each of four levels. Both trees are 72% leaves, so they take the same steps for each trace. */
const FAN_OUT = { 100: [3, 2, 3, 4], 1000: [9, 10, 2, 4] }

/** A leaf answers at once. Any other trace delegates, accepts its children, and answers. */
export const stepsOf = (traces) => (traces * (72 + 3 * 28)) / 100

/** Each trace's objective is its own id, and its answer is the number of traces in its subtree. */
function turnOf(prompt, fanOut) {
  const [id] = prompt[1].content[0].text.split('\n')
  const depth = id === 'root' ? 0 : id.split('.').length
  const children = Array.from(
    { length: fanOut[depth] ?? 0 },
    (_, index) => `${depth ? `${id}.` : 't'}${index + 1}`,
  )
  if (children.length === 0) return '1'
  if (prompt.length === 2) return [['delegate_task', { tasks: children.map((objective) => ({ objective })) }]]
  if (prompt.length === 4) return children.map((task) => ['review_task', { task, decision: 'accept' }])
  const counts = prompt[3].content[0].output.value.match(/^\d+$/gm)
  return String(counts.reduce((sum, count) => sum + Number(count), 1))
}

/** Given the task `root`, it grows a tree of `traces` traces and counts them. */
export function treeApp(traces) {
  return {
    id: 'tree',
    version: '1',
    model: bareModel((prompt) => turnOf(prompt, FAN_OUT[traces])),
    roles: { node: { instructions: 'Count the traces of your subtree.', delegates: ['node'] } },
    limits: { steps: stepsOf(traces), children: traces - 1 },
  }
}
