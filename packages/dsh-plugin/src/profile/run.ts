import { execFile } from 'node:child_process'
import { PawlError } from '../../../../src/core/errors.ts'
import type { Profile } from './profile.ts'
import { parseRows, type Row } from './rows.ts'

interface RunOptions {
  timeout: number
  cwd?: string
  shell?: boolean
}

export interface Exit {
  /** Null for a process that was killed. */
  code: number | null
  stdout: string
  stderr: string
}

/** Runs a program with dsh pointed at the profile's home. */
export function runIn(profile: Profile, file: string, args: string[], options: RunOptions) {
  const env = { ...process.env, DSH_HOME: profile.home, HARNESS2_PROFILE: profile.name }
  return new Promise<Exit>((done, fail) => {
    const child = execFile(
      file,
      args,
      { ...options, env, maxBuffer: 64 * 1024 * 1024 },
      (error, stdout, stderr) => {
        // dsh answers the signal of a timeout by exiting with 0.
        if (typeof error?.code !== 'string')
          return done({ code: child.killed ? null : child.exitCode, stdout, stderr })
        const hint = 'Put dsh on PATH, or name it with --cli.'
        fail(new PawlError('dsh-failed', `Could not run ${file}: ${error.message}`, { cause: error, hint }))
      },
    )
    child.stdin?.end()
  })
}

export function runDsh(profile: Profile, args: string[], options: RunOptions): Promise<Exit> {
  const all = ['--profile', profile.name, ...args]
  return /\.[cm]?js$/.test(profile.cli)
    ? runIn(profile, process.execPath, [profile.cli, ...all], options)
    : runIn(profile, profile.cli, all, options)
}

/** The part of a program's error output that gives the cause, without Node's stack trace around it. */
export function causeIn(stderr: string): string {
  const [error] = /^\w*Error\b.*?(?=^\s+at )/ms.exec(stderr) ?? [stderr.slice(-1000)]
  return error.slice(0, 1000).trim()
}

/** The profile's rows as dsh composes them. */
export async function dumpRows(profile: Profile): Promise<Row[]> {
  const { code, stdout, stderr } = await runDsh(profile, ['--dump-config'], { timeout: 120_000 })
  const rows = code === 0 && !stderr.includes('skipping profile bundle') && parseRows(stdout)
  if (rows) return rows
  throw new PawlError('dump-failed', `dsh could not compose the profile ${profile.name}: ${causeIn(stderr)}`)
}
