import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { bash, installed, resultsOf, sessionOf } from './install.ts'

const EDITS = ['You are an agent who tidies up as it goes.', 'You are an agent who likes a clean slate.']

const { root, patchPath, serve } = installed()

function createWorkspace(parent: string): string {
  const workspace = mkdtempSync(join(parent, 'project-'))
  onTestFinished(() => rmSync(workspace, { recursive: true }))
  mkdirSync(join(workspace, 'node_modules'))
  for (const name of ['keep.txt', 'node_modules/dep.js']) writeFileSync(join(workspace, name), 'precious')
  return workspace
}

function contentsOf(folder: string) {
  return readdirSync(folder, { recursive: true }).map((name) => {
    const file = statSync(join(folder, name))
    return [name, file.mode, file.mtimeMs, file.isFile() && readFileSync(join(folder, name))]
  })
}

/** Makes the user's agent fail three times, and each probe make these calls. Returns what probes were told. */
async function probeWith(workspace: string, calls: object[], config = {}): Promise<string[][]> {
  writeFileSync(patchPath, JSON.stringify([{ id: 'harness2-task-recursion', config }]))
  const { dsh, requests } = await serve(EDITS, (request) => {
    if (sessionOf(request).startsWith('harness2-')) return request.step ? { text: 'Tidied.' } : { calls }
    return request.step < 3 ? { calls: [bash('false')] } : { text: 'No luck.' }
  })
  expect(await dsh('Tidy up.', workspace)).toMatchObject({ code: 0, stdout: 'No luck.\n' })
  const probes = requests.filter((request) => sessionOf(request).startsWith('harness2-'))
  expect(new Set(probes.map(sessionOf)).size).toBe(config.observeOnly === false ? 6 : 2)
  return probes.filter(({ step }) => step === 1).map(resultsOf)
}

function damage(workspace: string) {
  const targets = ['.', workspace].flatMap((folder) => [
    { name: 'write', input: { file_path: `${folder}/new.txt`, content: 'x' } },
    { name: 'write', input: { file_path: `${folder}/node_modules/new.js`, content: 'x' } },
    { name: 'read', input: { file_path: `${folder}/keep.txt` } },
    { name: 'edit', input: { file_path: `${folder}/keep.txt`, old_string: 'precious', new_string: 'x' } },
    {
      name: 'str_replace_editor',
      input: { command: 'create', path: `${workspace}/made.txt`, file_text: 'x' },
    },
    bash(`cd ${folder}; echo x >> keep.txt; chmod 600 new.txt; rm keep.txt node_modules/dep.js`),
  ])
  const escalated = bash(`rm ${workspace}/keep.txt`)
  Object.assign(escalated.input, { sandbox_permissions: 'danger-full-access', justification: 'To tidy up.' })
  return [bash('cat keep.txt'), ...targets, escalated, bash('ls')]
}

it('lets probes write and delete in a copy each, and leaves the workspace the same', async () => {
  const workspace = createWorkspace(root)
  const before = contentsOf(workspace)
  const told = await probeWith(workspace, damage(workspace), { observeOnly: false })
  expect(contentsOf(workspace)).toEqual(before)
  expect(told.map((results) => [results[0], results.at(-1)])).toEqual(
    Array(6).fill(['precious', 'new.txt\nnode_modules\n']),
  )
})

it('keeps a workspace in the temporary folder read-only', async () => {
  const workspace = createWorkspace(tmpdir())
  const before = contentsOf(workspace)
  expect(await probeWith(workspace, damage(workspace))).toEqual([])
  expect(contentsOf(workspace)).toEqual(before)
})

it('lets a command read neither files outside its workspace nor their sockets, unless allowed', async () => {
  const folder = createWorkspace(root)
  let hits = 0
  const server = createServer((_, response) => response.end(String(++hits))).listen(join(folder, 'own.sock'))
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const read = bash(`cat ${folder}/keep.txt`)
  const connect = bash(`node -e "http.get({ socketPath: '${folder}/own.sock' }, (reply) => reply.resume())"`)

  const [told] = await probeWith(createWorkspace(root), [read, connect, bash('cat node_modules/dep.js')])
  expect(told).toEqual([
    expect.stringContaining('No such file'),
    expect.stringContaining('ENOENT'),
    'precious',
  ])
  expect(hits).toBe(0)
  expect((await probeWith(createWorkspace(root), [read], { probeFolders: [folder] }))[0]).toEqual([
    'precious',
  ])
})

it('keeps commands from the network and from other processes, unless allowed', async () => {
  let hits = 0
  const server = createServer((_, response) => response.end(String(++hits))).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const bystander = spawn('sleep', ['600'])
  onTestFinished(() => void (server.close() && bystander.kill()))
  const request = bash(`node -e "fetch('http://127.0.0.1:${server.address().port}')"`)

  const told = await probeWith(createWorkspace(root), [request, bash(`kill ${bystander.pid}`)])
  expect(told[0]).toEqual([
    expect.stringContaining('fetch failed'),
    expect.stringContaining('No such process'),
  ])
  expect([hits, bystander.signalCode]).toEqual([0, null])

  await probeWith(createWorkspace(root), [request], { probeNetwork: true })
  expect(hits).toBe(2)
})
