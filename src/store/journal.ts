import { PawlError } from '../core/errors.ts'
import { apply, fold } from '../core/fold.ts'
import { guard, guardWritable } from '../core/guard.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import { advance, type Lifecycle } from '../core/lifecycle.ts'
import { mayAsk } from '../core/pending.ts'
import { type Entry, type RunRecord, stamp } from '../core/records.ts'
import type { RunState } from '../core/state.ts'
import type { Commit, RunNotes, RunSummary, Store, StoredRun } from './store.ts'

/** With every change of lifecycle, these reach the disk before anyone acts on them or hears of them. */
const FLUSHED = new Set<RunRecord['type']>(['effect.started', 'pending.resolved'])

type Decide = (state: RunState) => RunRecord[] | Promise<RunRecord[]>

interface NewRun extends Pick<Commit, 'entries' | 'blobs'> {
  id: string
  notes: RunNotes
}

/** One run's journal and its folded state, which holds nothing that is not stored. */
export class Journal {
  readonly store: Store
  readonly run: StoredRun
  state: RunState
  /** Hears each entry once it is stored and folded, whoever wrote it. */
  onEntry?: (entry: Entry) => void
  /** Flush every commit. A projector must never see an entry that a power cut could take back. */
  flushAll = false

  readonly #now: () => number
  #queue: Promise<unknown> = Promise.resolve()
  #blobs = new Map<string, string>()
  /** The entry with which we claimed the run. */
  #claim?: number
  /** The newest entry of the fold, until that is handed over. */
  #last?: Entry

  private constructor(
    store: Store,
    run: StoredRun,
    state: RunState,
    last: Entry | undefined,
    now: () => number,
  ) {
    this.#last = last
    this.store = store
    this.run = run
    this.state = state
    this.#now = now
  }

  static async open(store: Store, run: StoredRun, now: () => number): Promise<Journal> {
    const entries = await store.read(run.key)
    return new Journal(store, run, fold(entries), entries.at(-1), now)
  }

  /** As `open`, but it takes over this journal's fold and reads only what is new. This one is then dead. */
  reopen(run: StoredRun): Promise<Journal> {
    return this.#inTurn(async () => {
      const known = this.#last
      this.#last = undefined
      const [last, ...entries] = await this.store.read(run.key, this.state.seq - 1)
      // A database that crashed may have lost entries that it had shown us, and taken others in their place.
      if (hashOf(last) !== hashOf(known)) return Journal.open(this.store, run, this.#now)
      const journal = new Journal(this.store, run, this.state, last, this.#now)
      await journal.#take(entries)
      return journal
    })
  }

  /** Stores a new run. Resolves to undefined if its id is taken. */
  static async create(
    store: Store,
    { id, entries, notes, blobs }: NewRun,
    now: () => number,
  ): Promise<Journal | undefined> {
    const state = fold(entries)
    const summary = summaryOf(state, state.life, now())
    const run = await store.create(id, notes, { entries, blobs, summary, flush: true })
    if (!run) return undefined
    const journal = new Journal(store, run, state, entries.at(-1), now)
    journal.#claim = state.life.owner?.claim
    return journal
  }

  append(...records: RunRecord[]): Promise<Entry[]> {
    return this.write(() => records)
  }

  /**
   * Appends what `decide` returns, atomically with the state that it saw: if another process writes
   * first, `decide` is asked again with the newer state.
   */
  write(decide: Decide): Promise<Entry[]> {
    return this.#inTurn(async () => {
      for (;;) {
        this.#checkFence()
        const commit = this.#commitOf(await decide(this.state))
        if (commit.entries.length === 0) return commit.entries
        if (await this.store.append(this.run.key, commit)) return this.#takeOwn(commit)
        if (!(await this.#catchUp())) throw new PawlError('run_not_found', `Run ${this.run.id} was deleted.`)
      }
    })
  }

  /** Takes in what other processes have written. */
  refresh(): Promise<boolean> {
    return this.#inTurn(() => this.#catchUp())
  }

  /** Keeps a text with the run, as part of the next commit. */
  keep(text: string): void {
    this.#blobs.set(hashOf(text), text)
  }

  /** A text that was kept, whether or not its commit has come. */
  async body(hash: string): Promise<string | undefined> {
    return this.#blobs.get(hash) ?? this.store.blob(hash)
  }

  async annotate(changes: RunNotes): Promise<void> {
    const notes = { ...this.run.notes, ...changes }
    if (hashOf(notes) === hashOf(this.run.notes)) return
    this.run.notes = notes
    await this.store.annotate(this.run.key, notes)
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work, work)
    this.#queue = result
    return result
  }

  #checkFence(): void {
    guardWritable(this.state)
    if (this.#last && (!this.#claim || this.#claim === this.state.life.owner?.claim)) return
    throw new PawlError('ownership_lost', `Run ${this.run.id} now has another owner.`)
  }

  #commitOf(records: RunRecord[]): Commit {
    const { state } = this
    for (const record of records) guard(state, record)
    const entries = stamp(records, state.seq, this.#now())
    const life = entries.reduce(advance, state.life)
    const summary = life === state.life ? undefined : summaryOf(state, life, this.#now())
    // What a rewind brings back is known only once it is folded.
    if (summary && entries.some(isRewind)) summary.asking = true
    const flush = this.flushAll || !!summary || entries.some((entry) => FLUSHED.has(entry.type))
    return { entries, blobs: this.#blobs.size ? new Map(this.#blobs) : undefined, summary, flush }
  }

  #takeOwn({ entries, blobs }: Commit): Entry[] | Promise<Entry[]> {
    if (blobs) for (const hash of blobs.keys()) this.#blobs.delete(hash)
    const last = entries.at(-1)
    if (last?.type === 'run.claimed') this.#claim = last.seq
    return this.#take(entries)
  }

  async #catchUp(): Promise<boolean> {
    const entries = this.#last ? await this.store.read(this.run.key, this.state.seq) : []
    await this.#take(entries)
    return entries.length > 0
  }

  #take(entries: Entry[]): Entry[] | Promise<Entry[]> {
    if (entries.some(isRewind)) return this.#refold(entries)
    for (const entry of entries) apply(this.state, entry)
    return this.#announce(entries)
  }

  async #refold(entries: Entry[]): Promise<Entry[]> {
    this.state = fold(await this.store.read(this.run.key, 0, entries.at(-1)?.seq))
    return this.#announce(entries)
  }

  #announce(entries: Entry[]): Entry[] {
    this.#last = entries.at(-1) ?? this.#last
    for (const entry of entries) this.onEntry?.(entry)
    return entries
  }
}

const isRewind = ({ type }: Entry) => type === 'run.rewound'

function summaryOf(state: RunState, life: Lifecycle, updatedAt: number): RunSummary {
  return {
    status: life.status,
    owner: life.owner?.id,
    app: state.snapshot.application.id,
    rollout: state.snapshot.rollout && true,
    asking: mayAsk(state, life) || undefined,
    task: clip(state.turns[0]?.contract.objective ?? '', 200),
    usage: state.usage,
    updatedAt,
  }
}
