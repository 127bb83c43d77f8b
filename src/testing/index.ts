export type { Script, ScriptedCall, ScriptedReply, ScriptedRequest, Turn } from './script.ts'
export { type ScriptedModel, scriptedModel } from './scripted-model.ts'
