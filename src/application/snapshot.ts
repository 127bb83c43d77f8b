import type { RunConfigSnapshot } from '../core/declaration.ts'
import { PawlError } from '../core/errors.ts'
import { hashOf } from '../core/hash.ts'
import { clip } from '../core/json.ts'
import type { Binding } from './bind.ts'

export interface Frozen {
  snapshot: RunConfigSnapshot
  snapshotHash: string
}

export function freeze(
  binding: Binding,
  run: Pick<RunConfigSnapshot, 'models' | 'harness' | 'rollout'>,
): Frozen {
  const { ref: application, declaration, roleHashes } = binding
  const services = servicesOf(binding).filter((name) => !(run.rollout && name === 'projector'))
  const snapshot = { application, declaration, roleHashes, services, limits: declaration.limits, ...run }
  return { snapshot, snapshotHash: hashOf(snapshot) }
}

/** The services that the app brings, and each credential by its name. */
function servicesOf({ app }: Binding): string[] {
  const { credentials, ...services } = app.services ?? {}
  const given = (record: object = {}) =>
    Object.entries(record).flatMap(([name, value]) => (value ? name : []))
  return [...given(services), ...given(credentials).map((name) => `credentials.${name}`)].sort()
}

export function verifySnapshot({ snapshot, snapshotHash }: Frozen): void {
  const intact =
    hashOf(snapshot) === snapshotHash && hashOf(snapshot.declaration) === snapshot.application.configHash
  if (!intact) throw new PawlError('snapshot_tampered', "The run's snapshot does not match its hash.")
}

/** What keeps a binding from continuing a run, one line for each difference. */
export function differences(snapshot: RunConfigSnapshot, binding: Binding): string[] {
  const same = hashOf(binding.declaration) === snapshot.application.configHash
  const changed = same
    ? changes(snapshot.roleHashes, binding.roleHashes, 'the hash of role ')
    : changes(snapshot.declaration, binding.declaration, '')
  const present = servicesOf(binding)
  const missing = snapshot.services.filter((name) => !present.includes(name))
  return [...changed, ...missing.map((name) => `services.${name} is missing`)]
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null

function changes(before: object, after: object, prefix: string): string[] {
  const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))]
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((key) => {
    const [was, is, path] = [old.get(key), now.get(key), prefix + key]
    if (isRecord(was) && isRecord(is)) return changes(was, is, `${path}.`)
    if (was === is) return []
    if (was === undefined || is === undefined) return `${path} was ${was === undefined ? 'added' : 'removed'}`
    return `${path}: ${contrast(JSON.stringify(was), JSON.stringify(is))}`
  })
}

/** Two texts from just before the place where they part, which in long instructions may be far in. */
function contrast(was: string, is: string): string {
  const common = was.split('').findIndex((unit, index) => unit !== is[index])
  const from = common > 60 ? was.lastIndexOf(' ', common - 20) + 1 || common - 20 : 0
  return [was, is].map((text) => (from ? '…' : '') + clip(text.slice(from), 80)).join(' → ')
}
