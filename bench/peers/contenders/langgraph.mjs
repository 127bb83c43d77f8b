// A graph whose nodes call the script and the tool directly, which is cheaper than `createAgent` with its chat
// model class and ToolNode. Checkpoints are saved in the background, its default.
import { AIMessage, HumanMessage, ToolMessage } from '@langchain/core/messages'
import { END, MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import { z } from 'zod'
import { trial } from '../../measure.mjs'
import { nextTurn, readPage, TASK } from '../workload.mjs'
import { openDatabase } from './sqlite.mjs'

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

export function open() {
  const connection = openDatabase()
  const checkpointer = new SqliteSaver(connection)
  checkpointer.setup()
  const graph = new StateGraph(
    new StateSchema({ messages: trial.delta ? MessagesDeltaValue : MessagesValue }),
  )
    .addNode({ model, tools })
    .addEdge(START, 'model')
    .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls?.length ? 'tools' : END))
    .addEdge('tools', 'model')
    .compile({ checkpointer })

  async function invoke(id, update) {
    const config = { configurable: { thread_id: id }, recursionLimit: 2 * trial.size + 2 }
    return (await graph.invoke(update, config)).messages.at(-1).content
  }

  return {
    run: (id) => invoke(id, { messages: [new HumanMessage(TASK)] }),
    resume: (id) => invoke(id, null),
    close: () => connection.close(),
  }
}
