import { realpath } from 'node:fs/promises'
import { relative } from 'node:path'
import pLimit from 'p-limit'
import { overlayOf } from '../application/overlay.ts'
import type { WorkspaceDeclaration } from '../core/declaration.ts'
import { messageOf, PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import type { CandidateRef } from '../core/protocol.ts'
import type { RunRecord } from '../core/records.ts'
import { candidateIn } from '../core/state.ts'
import {
  change,
  changesBetween,
  type FileChange,
  LINK,
  parentsOf,
  type WorkspaceState,
} from '../core/tree.ts'
import type { Journal } from '../store/journal.ts'
import { applyChanges } from './apply.ts'
import { type Copy, openCopy } from './copy.ts'
import { diffOf } from './diff.ts'
import { type Bodies, bodyOf, refOf } from './disk.ts'
import { leftOut, type Matcher, matcher, resolvePath, staysInside } from './paths.ts'
import { checkSandbox, type Job } from './sandbox.ts'
import { exactly, snapshotOf } from './scan.ts'

interface WorkspaceParts {
  declared: WorkspaceDeclaration
  /** The user's folder, and the others that commands may read. */
  source: string
  expose: string[]
  env: Record<string, string>
  /** Files that may lie in the folder, and are no part of the work. */
  appFile?: string
  storeFile?: string
  journal: Journal
  redact(text: string): string
}

export type Workspace = Awaited<ReturnType<typeof openWorkspace>>

/**
 * A run's private copy of a folder. The journal holds it: the folder as it was found, and each change with
 * the receipt of the call that made it. So a crash, a rewind or a fork needs nothing restored.
 */
export async function openWorkspace(parts: WorkspaceParts) {
  const { declared, journal, redact, expose, env } = parts
  const source = await realpath(parts.source).catch((error) => {
    throw new PawlError('workspace_missing', `The workspace can't be read: ${messageOf(error)}`)
  })
  if (declared.commands && declared.sandbox === 'required') await requireSandbox()

  const within = async (file?: string) => (file ? [exactly(relative(source, await realpath(file)))] : [])
  const bodies = bodiesIn(journal)
  if (!journal.state.workspace) {
    const answers = (journal.state.snapshot.rollout?.hidden ?? []).map((file) =>
      exactly(relative(source, file)),
    )
    const ignore = [...declared.ignore, ...answers, ...(await within(parts.storeFile)).map((it) => `${it}*`)]
    const isSecret = (bytes: Buffer) => redact(String(bytes)) !== String(bytes)
    const found: RunRecord = {
      type: 'workspace.opened',
      ...(await snapshotOf(source, { ignore, bodies, isSecret })),
    }
    await journal.append(found)
  }

  const state = journal.state.workspace as WorkspaceState
  const skips = leftOut(state.ignore)
  const protects = matcher([...declared.protect, ...(await within(parts.appFile))])
  const isProtected = protection(state, protects)
  const newCopy = () =>
    openCopy({ sandbox: declared.sandbox, source, expose, env, mounts: state.mounts, bodies, skips })
  const changes = () => changesBetween(state.base, state.tree).filter(({ path }) => !isProtected(path))
  const changesOf = ({ handle }: CandidateRef) => candidateIn(journal.state, handle).changes ?? []
  let copy: Copy | undefined

  async function admits({ path, after }: FileChange): Promise<boolean> {
    if (isProtected(path)) return false
    return (
      after?.mode !== LINK || (!protects(`${path}/`) && staysInside(path, String(await bodies.get(after))))
    )
  }

  return {
    state,
    bodies,
    skips,
    isProtected,
    resolve: (path: string) => resolvePath(state.tree, path, bodies.get),
    /** A call holds this from reading the tree until its receipt, so that no two traces' changes cross. */
    exclusive: pLimit(1),
    changes,
    diff: () => diffOf(changes(), bodies),
    apply: (candidate: CandidateRef) => applyChanges(source, changesOf(candidate), bodies),

    /** Runs a command for the agent. What it did to protected paths, and links that lead out, are `undone`. */
    async run(command: string[], signal: AbortSignal) {
      const used = copy ?? (await newCopy())
      // It is taken back only after a command that ended in good order.
      copy = undefined
      try {
        const finished = await used.run(
          state.tree,
          { command, signal, timeout: declared.timeout },
          overlayOf(journal.state).scripts,
        )
        const [kept, undone]: [FileChange[], string[]] = [[], []]
        for (const made of changesBetween(state.tree, await used.read())) {
          if (await admits(made)) kept.push(made)
          else undone.push(made.path)
        }
        signal.throwIfAborted()
        copy = used
        return { ...finished, changes: kept, undone }
      } finally {
        if (copy !== used) await used.close()
      }
    },

    /** Runs a check on a new copy that has a candidate's changes, and nothing else that the agent did. */
    async check(candidate: CandidateRef, job: Job): Promise<{ failure?: string }> {
      const clean = await newCopy()
      const tree = change(new Map(state.base), changesOf(candidate))
      const { exitCode, output } = await clean.run(tree, job).finally(clean.close)
      if (exitCode === 0) return {}
      // Test runners sum up at the end.
      const said =
        output.length > 3500
          ? `${clip(output, 1000)}\n${output.slice(-2500).replace(/^[\udc00-\udfff]/, '')}`
          : output
      return { failure: `${job.command[0]} exited with ${exitCode ?? 'a signal'}.\n${said}` }
    },

    close: async () => copy?.close(),
  }
}

async function requireSandbox(): Promise<void> {
  const { ok, problem, hint = '' } = await checkSandbox()
  if (ok) return
  throw new PawlError('sandbox_unavailable', `The workspace runs commands only in a sandbox. ${problem}`, {
    hint: `${hint} To run them with all of your rights instead, set workspace.sandbox to "none".`.trim(),
  })
}

/** A file can't take the place of a folder that holds protected ones, either. */
function protection({ base }: WorkspaceState, protects: Matcher): Matcher {
  const holders = new Set([...base.keys()].filter(protects).flatMap(parentsOf))
  return (path) => protects(path) || holders.has(path)
}

function bodiesIn(journal: Journal): Bodies {
  const kept = new Set([...(journal.state.workspace?.tree.values() ?? [])].map(({ hash }) => hash))
  return {
    put(bytes, mode) {
      const file = refOf(bytes, mode)
      if (!kept.has(file.hash)) journal.keep(bodyOf(bytes))
      kept.add(file.hash)
      return file
    },
    async get({ hash }) {
      const body = await journal.body(hash)
      if (body !== undefined && hashOf(body) === hash) return Buffer.from(body, 'latin1')
      throw new PawlError('store_corrupt', `The store has lost or altered the file ${hash}.`)
    },
  }
}
