export type Interval = [low: number, high: number]

/** Wilson's 95% interval for a pass rate. With nothing measured, it is all of [0, 1]. */
export function passRateInterval(passed: number, total: number): Interval {
  if (total === 0) return [0, 1]
  const zSquared = 1.959964 ** 2
  const centre = passed + zSquared / 2
  const reach = Math.sqrt(zSquared * ((passed * (total - passed)) / total + zSquared / 4))
  const end = (count: number) => Math.min(1, Math.max(0, count / (total + zSquared)))
  return outward([passed === 0 ? 0 : end(centre - reach), passed === total ? 1 : end(centre + reach)])
}

/**
 * The gains that the race's own bet could not have refuted. A true gain is below the interval with
 * probability at most 1 / threshold, and above it likewise, whenever the race stopped.
 */
export function gainInterval(differences: readonly number[], bet: number, threshold: number): Interval {
  const lowest = (values: readonly number[]) => {
    // With a bet of at most 1/2, no factor is negative, and wealth falls as the supposed gain rises.
    const refuted = (gain: number) =>
      values.reduce((sum, value) => sum + Math.log1p(bet * (value - gain)), 0) >= Math.log(threshold)
    let [low, high] = [-1, 1]
    while (high - low > 1e-6) {
      const middle = (low + high) / 2
      if (refuted(middle)) low = middle
      else high = middle
    }
    return low
  }
  return outward([lowest(differences), -lowest(differences.map((value) => -value))])
}

/** Four decimals, never narrower. Adding 0 turns a negative zero, which JSON can't hold, into 0. */
function outward([low, high]: Interval): Interval {
  return [Math.floor(low * 1e4) / 1e4 + 0, Math.ceil(high * 1e4) / 1e4 + 0]
}
