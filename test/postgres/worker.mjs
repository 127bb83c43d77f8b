// A worker for the payer, with default settings. Sent a fault point, it freezes when it next gets there.
import { startWorker } from 'pawl-agent/worker'
import { payer } from './payer.mjs'

const { store, ...options } = JSON.parse(process.argv[2])
let freezeAt
const worker = await startWorker({
  store,
  applications: [payer(options)],
  onError: (failure) => process.send({ failure }),
  onFaultPoint(point) {
    if (point !== freezeAt) return
    freezeAt = undefined
    process.send({ frozen: true })
    process.kill(process.pid, 'SIGSTOP')
  },
})
process.on('SIGTERM', worker.close).on('message', (point) => {
  freezeAt = point
  process.send({ armed: true })
})
process.send({ name: worker.name })
await worker.closed
process.disconnect()
