// The inside of one trial's process. Its argument is the trial as JSON: see trials.ts.
import { readFileSync, writeSync } from 'node:fs'

export const trial = JSON.parse(process.argv[2])

if (trial.addon) {
  // The checkout's SQLite binding was built for another Node.
  const { dlopen } = process
  process.dlopen = (module, file, ...flags) =>
    dlopen(module, file.endsWith('better_sqlite3.node') ? trial.addon : file, ...flags)
}

const proc = (path) => readFileSync(`/proc/${path}`, 'utf8')
const field = (path, name) => Number(proc(path).match(`${name}:\\s*(\\d+)`)[1])

/** The CPU milliseconds of a PostgreSQL server: its live processes in nanoseconds, its ended ones in ticks of 10 ms. */
function serverCpu(pid) {
  const live = [pid, ...proc(`${pid}/task/${pid}/children`).match(/\d+/g)]
  try {
    const nanoseconds = live.reduce((sum, each) => sum + Number.parseInt(proc(`${each}/schedstat`), 10), 0)
    const [user, system] = proc(`${pid}/stat`).split(' ').slice(15, 17)
    return nanoseconds / 1e6 + 10 * (Number(user) + Number(system))
  } catch {
    // One of them has just ended.
    return serverCpu(pid)
  }
}

/** Gives a function that reads the cost since now. CPU time covers every thread, and the trial's server. */
export function stopwatch() {
  const server = () => (trial.serverPid ? serverCpu(trial.serverPid) : 0)
  const before = { server: server(), written: field('self/io', 'wchar') }
  const [cpu, started] = [process.cpuUsage(), performance.now()]
  return () => {
    const [wall, { user, system }] = [performance.now() - started, process.cpuUsage(cpu)]
    const serverCpu = server() - before.server
    return {
      wall,
      cpu: (user + system) / 1000 + serverCpu,
      serverCpu,
      writtenMb: (field('self/io', 'wchar') - before.written) / 1e6,
      // getrusage would count the memory of the parent, from before the exec.
      peakMib: field('self/status', 'VmHWM') / 1024,
    }
  }
}

/** Hands the result over on a pipe of its own, and ends the process, whatever a library has left running. */
export function report(cost, signal) {
  writeSync(3, JSON.stringify(cost))
  if (signal) process.kill(process.pid, signal)
  process.exit()
}
