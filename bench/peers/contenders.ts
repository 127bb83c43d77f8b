import type { MeasureId } from './measures.ts'

export interface Contender {
  name: string
  /** In contenders/. */
  file: string
  /** A `durable` peer saves each step and can resume. A `plain` one can't. */
  kind: 'pawl' | 'floor' | 'durable' | 'plain'
  /** What its file imports. zod is among them, as some load it themselves and some leave it to the program. */
  libraries?: string[]
  settings?: object
  /** A variant is left out of the measures in which it can't differ, or would tell nothing. */
  only?: MeasureId[]
  postgres?: boolean
  oldestNode?: number
}

const pawl = { file: 'pawl.mjs', kind: 'pawl', settings: { effect: 'write' } } as const
const langgraph = { file: 'langgraph.mjs', kind: 'durable' } as const
const mastra = { file: 'mastra.mjs', oldestNode: 22 }
const dbos = { file: 'dbos.mjs', kind: 'durable', postgres: true } as const

export const CONTENDERS = {
  pawl: {
    ...pawl,
    name: 'Pawl, `read` tool',
    settings: { effect: 'read' },
    libraries: ['../../dist/index.js', '../../node_modules/zod/index.js'],
  },
  'pawl-write': { ...pawl, name: 'Pawl, `write` tool', only: ['100', '1000', '10000', 'many'] },
  'pawl-postgres': { ...pawl, name: 'Pawl, `write` tool, PostgreSQL', postgres: true },
  'pawl-worker': {
    ...pawl,
    name: 'Pawl, `write` tool, queued',
    file: 'pawl-worker.mjs',
    postgres: true,
    only: ['many', 'resume'],
  },
  langgraph: {
    ...langgraph,
    name: 'LangGraph',
    libraries: [
      '@langchain/core/messages',
      '@langchain/langgraph',
      '@langchain/langgraph-checkpoint-sqlite',
      'zod',
    ],
  },
  'langgraph-delta': { ...langgraph, name: 'LangGraph, delta', settings: { delta: true } },
  dbos: { ...dbos, name: 'DBOS', libraries: ['@dbos-inc/dbos-sdk'] },
  'dbos-queue': { ...dbos, name: 'DBOS, queued', settings: { queued: true }, only: ['many'] },
  'mastra-durable': { ...mastra, name: 'Mastra, durable', kind: 'durable', settings: { durable: true } },
  mastra: {
    ...mastra,
    name: 'Mastra, with memory',
    kind: 'plain',
    libraries: [
      '@mastra/core',
      '@mastra/core/agent',
      '@mastra/core/tools',
      '@mastra/libsql',
      '@mastra/memory',
      'zod',
    ],
  },
  'openai-agents': {
    name: 'OpenAI Agents',
    file: 'openai-agents.mjs',
    kind: 'plain',
    libraries: ['@openai/agents', 'zod'],
    oldestNode: 22,
  },
  'ai-sdk': { name: 'AI SDK', file: 'ai-sdk.mjs', kind: 'plain', libraries: ['ai', 'zod'] },
  floor: {
    name: 'Bare SQLite',
    file: 'floor.mjs',
    kind: 'floor',
    libraries: ['../../node_modules/better-sqlite3/lib/index.js'],
  },
} satisfies Record<string, Contender>

export type ContenderId = keyof typeof CONTENDERS
