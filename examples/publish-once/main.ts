import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { abandon, flags, pawl } from '../walkthrough.ts'

const here = fileURLToPath(new URL('.', import.meta.url))
const run = () => pawl(here, 'run', 'app.ts', 'Announce the new release.', '--id', 'announcement', ...flags)

// A blog that stores whatever it is sent, duplicates too.
const posts: { key: string; content: string }[] = []
const blog = createServer(async (request, response) => {
  if (request.method === 'POST') {
    posts.push((await json(request)) as (typeof posts)[number])
    // The worst moment: the post is public, and the run has not heard so.
    first.kill()
    await first
  }
  const post =
    request.method === 'POST' ? posts.at(-1) : posts.find(({ key }) => request.url === `/posts/${key}`)
  response.writeHead(post ? 200 : 404).end(JSON.stringify(post ?? null))
})
await once(blog.listen(0, '127.0.0.1'), 'listening')
process.env.BLOG_URL = `http://127.0.0.1:${(blog.address() as AddressInfo).port}`

const first = run()
await first
if (posts.length === 0) abandon('nothing was published.')
const { status } = await run()
blog.close()

console.log(`\nPosts on the blog: ${posts.length}`)
for (const { content } of posts) console.log(`  ${content}`)
process.exitCode = status === 'completed' ? 0 : 1
