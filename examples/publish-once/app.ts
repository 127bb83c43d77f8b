import { check, defineApplication, tool } from 'pawl-agent'
import { model } from './script.ts'

const BLOG = process.env.BLOG_URL

export default defineApplication({
  id: 'publish-once',
  version: '1',
  model,
  roles: {
    writer: {
      instructions:
        'Read the changes, then save three different drafts of a short announcement. Report them all, and select the best.',
      tools: ['changes'],
      drafts: true,
    },
  },
  tools: {
    changes: tool({
      description: 'List what is new in the release',
      effect: 'read',
      run: () => ({ version: '2.4', changes: ['Exports to CSV', 'Search is twice as fast'] }),
    }),
  },
  checks: [
    check.match('names-the-version', /\b2\.4\b/),
    check.notMatch('no-placeholder', /TODO|lorem ipsum/i),
    check.fn('short', ({ content }) => content.length <= 280 || 'Keep it to 280 characters.'),
  ],
  adopt: {
    timeout: 10_000,
    async run({ content }, { operationId, signal }) {
      const body = JSON.stringify({ key: operationId, content })
      return read(await fetch(`${BLOG}/posts`, { method: 'POST', body, signal }))
    },
    // The blog would take the same post twice. After a crash, Pawl asks this first.
    async lookup({ operationId, signal }) {
      const response = await fetch(`${BLOG}/posts/${operationId}`, { signal })
      return response.status === 404 ? undefined : read(response)
    },
  },
})

function read(response: Response) {
  const { ok, status } = response
  if (!ok) throw Object.assign(new Error(`The blog answered ${status}.`), { status })
  return response.json()
}
