import { choices, PawlError } from '../core/errors.ts'
import { ollamaGuard } from './ollama.ts'
import { KEY_VARIABLE } from './secrets.ts'
import { transport } from './transport.ts'
import type { Environment, ModelObject, ModelRequest } from './types.ts'

interface Connection {
  apiKey: string
  baseURL: string
  fetch: typeof fetch
}

interface Provider {
  urlVariable: string
  /** Always passed on, since a package given none would look in `process.env` and not in our `env`. */
  url: string
  load(connection: Connection): Promise<(modelId: string) => ModelObject>
}

const PROVIDERS = {
  openai: {
    urlVariable: 'OPENAI_BASE_URL',
    url: 'https://api.openai.com/v1',
    load: async (connection) => (await import('@ai-sdk/openai')).createOpenAI(connection),
  },
  anthropic: {
    urlVariable: 'ANTHROPIC_BASE_URL',
    url: 'https://api.anthropic.com/v1',
    load: async (connection) => (await import('@ai-sdk/anthropic')).createAnthropic(connection),
  },
  google: {
    urlVariable: 'GOOGLE_GENERATIVE_AI_BASE_URL',
    url: 'https://generativelanguage.googleapis.com/v1beta',
    load: async (connection) => (await import('@ai-sdk/google')).createGoogleGenerativeAI(connection),
  },
  deepseek: {
    urlVariable: 'DEEPSEEK_BASE_URL',
    url: 'https://api.deepseek.com',
    load: async (connection) => (await import('@ai-sdk/deepseek')).createDeepSeek(connection),
  },
} satisfies Record<string, Provider>

export interface Connected {
  model: ModelObject
  /** The variable that its key comes from. */
  keyVariable?: string
  /** Throws if the reply to this request, which has just come, can't be trusted. */
  checkAnswered?(request: ModelRequest): Promise<void>
}

export async function namedModel(
  name: string,
  baseUrl: string | undefined,
  env: Environment,
): Promise<Connected> {
  if (baseUrl) {
    const keyVariable = KEY_VARIABLE.compatible
    const connection = {
      baseURL: checkUrl(baseUrl),
      apiKey: keyOf(keyVariable, env),
      fetch: transport,
    }
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
    const { metadataExtractor, checkAnswered } = ollamaGuard(name, connection.baseURL, connection.apiKey)
    const settings = {
      name: 'compatible',
      includeUsage: true,
      supportsStructuredOutputs: true,
      metadataExtractor,
      ...connection,
    }
    return { model: createOpenAICompatible(settings)(name), keyVariable, checkAnswered }
  }

  const [, prefix = '', modelId] = /^([^/]+)\/(.+)$/.exec(name) ?? []
  if (!modelId || !Object.hasOwn(PROVIDERS, prefix)) {
    const valid = choices(Object.keys(PROVIDERS).map((provider) => `${provider}/MODEL`))
    throw new PawlError('unknown_model', `The model "${name}" names no known provider. ${valid}`, {
      hint: 'For a model on an OpenAI-compatible server, pass --base-url or set PAWL_BASE_URL.',
    })
  }
  const { urlVariable, url, load } = PROVIDERS[prefix as keyof typeof PROVIDERS]
  const keyVariable = KEY_VARIABLE[prefix as keyof typeof PROVIDERS]
  const apiKey = keyOf(keyVariable, env)
  if (!apiKey) {
    throw new PawlError('model_auth', `The model "${name}" needs a key, and ${keyVariable} is not set.`, {
      hint: `Set ${keyVariable} in the environment. The pawl command also reads a .env file.`,
    })
  }
  const provider = await load({
    apiKey,
    baseURL: checkUrl(env[urlVariable] || url, urlVariable),
    fetch: transport,
  })
  return { model: provider(modelId), keyVariable }
}

function keyOf(variable: string, env: Environment): string | undefined {
  const key = env[variable]?.trim()
  if (key && /[^ -~]/.test(key)) {
    throw new PawlError('model_auth', `${variable} holds a line break or another character that no key has.`)
  }
  return key || undefined
}

/** No message here repeats the URL, which may hold a credential. */
export function checkUrl(text: string, what = 'The base URL'): string {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new PawlError('invalid_base_url', `${what} is not an http or https URL.`, {
      hint: 'Write it like http://127.0.0.1:8080/v1.',
    })
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new PawlError('invalid_base_url', `${what} must not hold credentials, a query or a fragment.`, {
      hint: `A run stores its base URL. Put the key in a variable, such as ${KEY_VARIABLE.compatible}.`,
    })
  }
  return url.href
}
