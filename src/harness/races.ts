import { coveredBy } from '../application/overlay.ts'
import type { AgentApplication } from '../core/declaration.ts'
import { batchIdOf, type Contender, type Preregistration } from '../improve/race/preregistration.ts'
import type { Report } from '../improve/race/report.ts'
import { type RaceProgress, reportKey } from '../improve/race/run.ts'
import type { Host } from '../runtime/host.ts'
import type { Store } from '../store/store.ts'
import { amend, keep, recall } from './logs.ts'

/** A race that this store ran or imported. Every revision that it knows was a contender in one. */
export interface Race {
  id: string
  at: number
  /** Each with what its edits covered of the app that they were raced on. */
  contenders: (Contender & { covered: string[] })[]
  /** Absent while it runs or is paused. */
  report?: Report
}

const raceLog = (app: string) => `races/${app}`
const waveLog = (app: string, race: string) => `waves/${app}/${race}`

/** The values that `improve` keeps for an app, reports among them. */
export function storageOf(store: Store, app: string) {
  return {
    recall: <T>(key: string) => recall<T>(store, `kept/${app}/${key}`),
    keep: <T>(key: string, value: T) => keep(store, `kept/${app}/${key}`, value),
  }
}

/** Oldest first. */
export async function racesOf(store: Store, app: string): Promise<Race[]> {
  const { recall } = storageOf(store, app)
  const races = await store.readLog<Race>(raceLog(app))
  return Promise.all(
    races.map(async (race) => ({ ...race, report: await recall<Report>(reportKey(race.id)) })),
  )
}

export async function reportsOf(store: Store, app: string): Promise<Report[]> {
  return (await racesOf(store, app)).flatMap(({ report }) => report ?? [])
}

export const wavesOf = (store: Store, app: string, { id }: Race) =>
  store.readLog<RaceProgress>(waveLog(app, id))

export function withCovered(app: AgentApplication, { contenders }: Preregistration): Race['contenders'] {
  return contenders.map((each) => ({ ...each, covered: each.edits.map((edit) => coveredBy(app, edit)) }))
}

export async function addRace({ store, now }: Host, app: string, race: Pick<Race, 'id' | 'contenders'>) {
  await amend(store, raceLog(app), async () => {
    const known = await store.readLog<Race>(raceLog(app))
    return known.some(({ id }) => id === race.id) ? undefined : { ...race, at: now() }
  })
}

/** A wave's place is the count of rollouts behind it, so that a resumed race adds none twice. */
export async function noteWave(
  host: Host,
  app: AgentApplication,
  preregistration: Preregistration,
  progress: RaceProgress,
): Promise<void> {
  const id = batchIdOf(preregistration)
  if (progress.rollouts === 0)
    await addRace(host, app.id, { id, contenders: withCovered(app, preregistration) })
  await host.store.appendLog(waveLog(app.id, id), progress.rollouts + 1, progress)
}
