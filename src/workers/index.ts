export { type Backlog, readStatus, type StoreStatus } from './status.ts'
export { startWorker, type Worker, type WorkerOptions } from './worker.ts'
