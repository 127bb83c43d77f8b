import type { Application } from '../../application/definition.ts'
import { ApplicationRegistry } from '../../application/registry.ts'
import type { AgentApplication } from '../../core/declaration.ts'
import { type Failure, failureOf, PawlError } from '../../core/errors.ts'
import { userMessage } from '../../core/messages.ts'
import { resolveModel } from '../../models/resolve.ts'
import type { ModelSource } from '../../models/types.ts'
import { isPostgres } from '../../store/open.ts'
import { addressOf } from '../../store/postgres/address.ts'
import { checkSandbox } from '../../workspace/sandbox.ts'
import type { Answer } from '../answer.ts'
import type { Invocation } from '../invocation.ts'
import { manifest } from '../manifest.ts'
import { bold, dim, green, indent, type Line, red } from '../text.ts'
import { failureLines } from '../views/failure.ts'

interface Finding {
  name: string
  /** `skipped`: there was nothing to check, or nothing needs it. */
  status: 'ok' | 'skipped' | 'failed'
  detail?: string
  error?: Failure
}

const MODEL_PATIENCE = 60_000

export async function doctor(cli: Invocation, file: string | undefined): Promise<Answer> {
  const checks: Finding[] = []
  async function examine(name: string, probe: () => Promise<string | { skipped: string }>) {
    cli.err.status([dim(`checking the ${name}…`)])
    try {
      const found = await probe()
      checks.push(
        typeof found === 'string'
          ? { name, status: 'ok', detail: found }
          : { name, status: 'skipped', detail: found.skipped },
      )
    } catch (error) {
      checks.push({ name, status: 'failed', error: failureOf(error) })
    }
  }

  let app: Application | undefined
  await examine('node', async () => checkNode())
  if (file) {
    await examine('app', async () => {
      const binding = await new ApplicationRegistry().register(await cli.loadApp(file))
      app = binding.app
      return checkTools(binding.declaration)
    })
  }
  await examine('store', () => checkStore(cli))
  for (const model of modelsOf(cli, app)) await examine('model', () => checkModel(cli, model))
  await examine('sandbox', () => checkSandboxFor(app))

  const ok = checks.every(({ status }) => status !== 'failed')
  return { json: { ok, checks }, lines: checks.flatMap(findingLines), exit: ok ? 0 : 1 }
}

function checkNode(): string {
  const least = manifest.engines.node.replace('>=', '')
  if (process.versions.node.localeCompare(least, 'en', { numeric: true }) >= 0) return process.version
  throw new PawlError('node_too_old', `This is Node ${process.versions.node}. Pawl needs ${least} or later.`)
}

/** A tool that no role lists is never offered, and a model may then claim to have done its work. */
function checkTools({ id, version, roles, tools }: AgentApplication): string {
  const [first] = Object.keys(tools)
  if (!first || Object.values(roles).some((role) => role.tools.length > 0)) return `${id} ${version}`
  throw new PawlError('tools_unused', 'The app has tools, and no role can call any.', {
    hint: `List them in a role, as in tools: [${first}].`,
  })
}

async function checkStore(cli: Invocation): Promise<string> {
  await (await cli.open()).list({ limit: 1 })
  const { store } = cli.settings()
  return isPostgres(store) ? addressOf(store).label : store
}

function modelsOf(cli: Invocation, app: Application | undefined): Set<ModelSource | undefined> {
  const usual = cli.settings().model ?? app?.model
  return new Set(app ? Object.values(app.roles).map(({ model }) => model ?? usual) : [usual])
}

/** Only a request shows that the address, the key and the name all work. */
async function checkModel({ env, settings }: Invocation, source: ModelSource | undefined) {
  if (!source) return { skipped: 'none is named: set PAWL_MODEL, or give an app' }
  const model = await resolveModel(source, { baseUrl: settings().baseUrl, env, retry: { attempts: 1 } })
  const request = { prompt: [userMessage('Say OK.')], settings: { maxOutputTokens: 16 } }
  await model.ask(request, AbortSignal.timeout(MODEL_PATIENCE)).catch((error) => {
    throw PawlError.is(error)
      ? error
      : new PawlError('model_unavailable', `${model.name} did not answer in a minute.`)
  })
  return `${model.name} answers`
}

async function checkSandboxFor(app: Application | undefined) {
  const { name, ok, problem = '', hint } = await checkSandbox()
  if (ok) return name
  if (app?.workspace) throw new PawlError('sandbox_unavailable', problem, { hint })
  return { skipped: `Only an app with a workspace needs one. ${problem} ${hint ?? ''}` }
}

const MARKS = { ok: green('✓ '), skipped: dim('· '), failed: red('✗ ') }

function findingLines({ name, status, detail, error }: Finding): Line[] {
  return [[MARKS[status], bold(name.padEnd(8)), detail], ...indent('  ', error ? failureLines(error) : [])]
}
