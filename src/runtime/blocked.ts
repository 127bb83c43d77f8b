import type { Failure } from '../core/errors.ts'
import type { Journal } from '../store/journal.ts'

// The reasons for which a run is `blocked`.

export function appMissing({ state, run }: Journal): Failure {
  const { id, version } = state.snapshot.application
  const lastSeen = run.notes.appFile ? ` It was last in ${run.notes.appFile}.` : ''
  return {
    code: 'app_missing',
    message: `The run needs the app ${id}, version ${version}, which is not loaded.${lastSeen}`,
    hint: 'Name its file with --app, or register it with the runtime.',
  }
}

export function appChanged({ run }: Journal, changes: string[]): Failure {
  return {
    code: 'app_changed',
    message: ['The app has changed since this run began:', ...changes].join('\n  '),
    hint: `Put it back as it was, or move the run to it: pawl migrate ${run.id}`,
  }
}
