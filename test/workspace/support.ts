import { execFileSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { scriptedModel } from 'pawl-agent/testing'
import { call, eventsOf, openRuntime, scratch } from '../support/runtime.ts'

export function folderOf(files) {
  const folder = scratch()
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
  return folder
}

export const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((path) => [relative(folder, path), readFileSync(path, 'utf8')]),
  )

export const FILE_TOOLS = ['read_file', 'search_files', 'edit_file', 'write_file']
export const shell = (command) => call('shell', { command })
export const write = (path, content) => call('write_file', { path, content })

export const appOn = (path, script, { workspace = {}, tools = ['workspace'], ...rest } = {}) => ({
  id: 'engineer',
  version: '1',
  model: scriptedModel(script),
  workspace: { path, ...workspace },
  roles: { main: { instructions: 'Work.', tools } },
  ...rest,
})

/** What each call gave the model. */
export async function resultsOf(runtime, id) {
  const receipts = await eventsOf(runtime, id, 'tool.finished')
  return receipts.map(({ outcome }) => (outcome.ok ? outcome.value : `Error: ${outcome.message}`))
}

/** Runs these turns and a final answer. */
export async function work(path, turns, options = {}) {
  const runtime = await openRuntime()
  const app = appOn(path, [...turns, 'Done.'], options)
  const result = await runtime.run(app, 'Work.')
  return { ...result, runtime, app, results: await resultsOf(runtime, result.id) }
}

/** The live processes whose command line holds a mark that the test chose. */
export const processesWith = (mark) =>
  String(execFileSync('ps', ['-A', '-ww', '-o', 'args=']))
    .split('\n')
    .filter((line) => line.includes(mark))
