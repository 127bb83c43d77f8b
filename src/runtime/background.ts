/** Work that outlives the call which started it. Each piece has a grace in which to finish at shutdown. */
export class Background {
  readonly #pieces = new Set<{ grace: number; stop: AbortController; done: Promise<void> }>()

  start(grace: number, work: (shutdown: AbortSignal) => Promise<void>): void {
    const stop = new AbortController()
    const forget = () => void this.#pieces.delete(piece)
    const piece = { grace, stop, done: work(stop.signal).then(forget, forget) }
    this.#pieces.add(piece)
  }

  async close(): Promise<void> {
    const ending = [...this.#pieces].map(async ({ grace, stop, done }) => {
      const timer = setTimeout(() => stop.abort(), grace)
      await done
      clearTimeout(timer)
    })
    await Promise.all(ending)
  }
}
