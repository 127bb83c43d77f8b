import { createCipheriv, createHash } from 'node:crypto'

/**
 * The simulated world. A task's pass rate is uniform on [0, 1]. Of 8 edits at most one is good: it
 * turns 40% of a task's failures into passes, a mean gain of 0.2. The others change nothing.
 */
export const EDITS = 8
export const ALPHA = 0.05
export const GAIN = 0.2
export const HELD_OUT = 1000

export type Random = () => number

export interface World {
  random: Random
  /** The index of the good edit, if this cycle has one. */
  good: number | undefined
  /** One rollout on a task with this pass rate, under an edit or, with none, under the incumbent. */
  rollout(passRate: number, edit?: number): number
}

/** A way to choose among the edits. It returns the one that it keeps, if any. */
export type Method = (world: World) => number | undefined | Promise<number | undefined>

export interface Result {
  cycles: number
  falseAccepts: number
  power: number
  /** All rollouts, over the number of cycles that found their good edit. */
  costPerGain: number
}

/** AES in counter mode, so that related seeds still give unrelated streams. */
export function seeded(seed: string): Random {
  const cipher = createCipheriv('aes-256-ctr', createHash('sha256').update(seed).digest(), Buffer.alloc(16))
  const zeros = Buffer.alloc(4096)
  let block = Buffer.alloc(0)
  let offset = 0
  return () => {
    if (offset === block.length) [block, offset] = [cipher.update(zeros), 0]
    offset += 4
    return block.readUInt32LE(offset - 4) / 2 ** 32
  }
}

function improved(passRate: number): number {
  return passRate + 2 * GAIN * (1 - passRate)
}

/** Every other cycle has a good edit, unless `useless` says that none has. */
export async function simulate(
  method: Method,
  seed: string,
  cycles: number,
  { useless = false } = {},
): Promise<Result> {
  const random = seeded(seed)
  let [rollouts, chances, found, falseAccepts] = [0, 0, 0, 0]
  for (let cycle = 0; cycle < cycles; cycle++) {
    const good = useless || cycle % 2 === 0 ? undefined : Math.floor(random() * EDITS)
    const rollout = (passRate: number, edit?: number) => {
      rollouts++
      return Number(random() < (edit !== undefined && edit === good ? improved(passRate) : passRate))
    }
    const kept = await method({ random, good, rollout })
    if (good !== undefined) chances++
    if (kept !== undefined && kept === good) found++
    else if (kept !== undefined) falseAccepts++
  }
  return {
    cycles,
    falseAccepts: falseAccepts / cycles,
    power: found / chances,
    costPerGain: rollouts / found,
  }
}
