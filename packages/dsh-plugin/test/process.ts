import { execFile } from 'node:child_process'
import { parseLine } from '../src/store/lines.ts'

/** Runs a program to its end. `json` is what one of the two tools printed, on either stream. */
export function exec(file: string, args: string[], options = {}) {
  return new Promise((resolve) => {
    execFile(file, args, options, (error, stdout, stderr) =>
      resolve({
        code: error ? error.code : 0,
        stdout,
        stderr,
        json: parseLine(stdout || stderr) ?? { stderr },
      }),
    )
  })
}
