export {
  type CutReply,
  type HttpFault,
  type ModelServer,
  type ServerRequest,
  type ServerTurn,
  startModelServer,
} from './model-server.ts'
export { recordModel, replayModel } from './recording.ts'
export type { Script, ScriptedCall, ScriptedReply, ScriptedRequest, Turn } from './script.ts'
export { type ScriptedModel, scriptedModel } from './scripted-model.ts'
