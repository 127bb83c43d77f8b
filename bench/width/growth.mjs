/** In proportion to the input is 10, and with its square 100. */
export const MOST_GROWTH = 20

/** A difference of fewer CPU milliseconds, or bytes, can't be told from noise or from the store's page size. */
const RESOLUTION = { cpu: 2, disk: 32_768 }

/** From the usual size to ten times that. What size 1 costs is taken from both, so no fixed cost can flatter it. */
export function growthOf(costs, measure) {
  const [fixed, usual, large] = costs.map((cost) => cost[measure])
  return Math.max(0, large - fixed) / Math.max(usual - fixed, fixed / 5, RESOLUTION[measure])
}
