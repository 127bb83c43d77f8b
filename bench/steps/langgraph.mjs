// LangGraph at its cheapest: the opt-in delta channel, its default durability, and nodes that call the
// script and the tool directly, with no chat model class or ToolNode between.
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages'
import { END, MessagesDeltaValue, START, StateGraph, StateSchema } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { z } from 'zod'
import { measure, phase, size } from '../measure.mjs'
import { openDatabase } from './sqlite.mjs'
import { nextTurn, readPage, TASK, verify } from './workload.mjs'

const input = z.object({ number: z.number() })

function model({ messages }) {
  const turn = nextTurn(messages.length)
  if (typeof turn === 'string') return { messages: [new AIMessage(turn)] }
  const calls = turn.map(([name, args]) => ({ id: `call_${messages.length}`, name, args }))
  return { messages: [new AIMessage({ content: '', tool_calls: calls })] }
}

function tools({ messages }) {
  const resultOf = ({ id, args }) =>
    new ToolMessage({ tool_call_id: id, content: readPage(input.parse(args)) })
  return { messages: messages.at(-1).tool_calls.map(resultOf) }
}

const connection = openDatabase()
const checkpointer = new SqliteSaver(connection)
checkpointer.setup()
const graph = new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
  .addNode({ model, tools })
  .addEdge(START, 'model')
  .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls?.length ? 'tools' : END))
  .addEdge('tools', 'model')
  .compile({ checkpointer })
const configOf = (id) => ({ configurable: { thread_id: id }, recursionLimit: 2 * size + 2 })

await measure({
  run: (id) => graph.invoke(phase === 'resume' ? null : { messages: [new HumanMessage(TASK)] }, configOf(id)),
  verify: ({ messages }) => verify(messages.at(-1).content),
  close: () => connection.close(),
})
