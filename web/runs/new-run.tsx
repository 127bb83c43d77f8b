import type { RunResult } from '../../src/runtime/result.ts'
import { post } from '../lib/api.ts'
import { useData } from '../lib/data.ts'
import { link } from '../lib/place.ts'
import { Ask } from '../ui/action.tsx'

export const openRun = ({ id }: RunResult) => location.assign(link(['runs', id]))

export function NewRun() {
  const { data: apps } = useData<{ id: string }[]>('apps')
  if (!apps?.length) return null
  return (
    <Ask
      label="New run"
      title="Start a run"
      confirm="Start"
      kind="primary"
      act={(fields) => post<RunResult>('runs', fields).then(openRun)}
    >
      <label>
        Task
        <textarea name="task" rows={5} required />
      </label>
      <label>
        App
        <select name="app">
          {apps.map(({ id }) => (
            <option key={id}>{id}</option>
          ))}
        </select>
      </label>
    </Ask>
  )
}
