export { type Check, type CheckOptions, type CheckSubject, check } from './application/checks.ts'
export {
  type Adopted,
  type Application,
  defineApplication,
  type EffectContext,
  type RoleDefinition,
  type ToolDefinition,
  tool,
} from './application/definition.ts'
export { loadApplication } from './application/load.ts'
export { ApplicationRegistry } from './application/registry.ts'
export type {
  ApplicationServices,
  ArtifactResolver,
  CandidateRepository,
  ContextProvider,
  QualityAnswer,
  QualityCheckProvider,
  RunEventProjector,
} from './application/services.ts'
export type {
  AgentApplication,
  AgentRole,
  RunConfigSnapshot,
  RunLimits,
  ToolSet,
} from './core/declaration.ts'
export { type Failure, PawlError } from './core/errors.ts'
export { hashOf } from './core/hash.ts'
export type { Json } from './core/json.ts'
export type { RunStatus } from './core/lifecycle.ts'
export type { ValidationPlan } from './core/plan.ts'
export type {
  ArtifactRef,
  CandidateRef,
  TaskContract,
  TaskProgressRevision,
  TaskReport,
  TaskReview,
  ValidationResult,
} from './core/protocol.ts'
export type { Usage } from './core/state.ts'
export type { LiveEvent, RunEvent } from './events/run-event.ts'
export { sqliteProjector } from './events/sqlite-projector.ts'
export type { Activity } from './harness/activity.ts'
export type { HarnessBundle } from './harness/bundle.ts'
export type { EvalOptions, Evaluation } from './harness/evaluate.ts'
export type { ImproveOptions, ImproveProgress, ImproveResult } from './harness/improve.ts'
export type { HarnessStatus } from './harness/manage.ts'
export type { Edit } from './improve/edit.ts'
export type { Report } from './improve/race/report.ts'
export type { Task as GradedTask } from './improve/task.ts'
export type { RunHandle } from './runtime/handle.ts'
export type { PendingItem, RunResult } from './runtime/result.ts'
export type { ResumeOptions, RunOptions, SendOptions } from './runtime/runs.ts'
export { ApplicationRuntime, type RuntimeOptions } from './runtime/runtime.ts'
export type { ListedRun, RunView, TraceView } from './runtime/views.ts'

/** Reads a JSONL, JSON or CSV file of tasks. Its parsers load on first use. */
export const readTasks: typeof import('./tasks/read.ts').readTasks = async (...given) =>
  (await import('./tasks/read.ts')).readTasks(...given)
export type { FileInput } from './core/files.ts'
export { withFiles } from './core/rich-result.ts'
export { postgresProjector } from './events/postgres-projector.ts'
export type { McpServer } from './mcp/definition.ts'
export type { WorkspaceDefinition } from './workspace/definition.ts'
