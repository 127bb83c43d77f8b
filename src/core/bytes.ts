import { checkSize, type MAX_BYTES } from './json.ts'

/** All of a stream. It stops at the limit, so an endless one is refused too. */
export async function bytesOf(
  stream: AsyncIterable<Uint8Array>,
  what: keyof typeof MAX_BYTES,
): Promise<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of stream) {
    size += chunk.length
    checkSize(what, size)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

/** Returns a function that takes each chunk of a stream, and gives the bytes since one last held any of `ends`. */
export function partMeter(ends: string[]): (chunk: Uint8Array) => number {
  let size = 0
  return ({ buffer, byteOffset, length }) => {
    const chunk = Buffer.from(buffer, byteOffset, length)
    size = ends.some((end) => chunk.includes(end)) ? 0 : size + length
    return size
  }
}

/**
 * The same response, which fails if `check` throws. Clients buffer a server-sent event until it ends, and an
 * error until the response does, so `check` gets the size of that much.
 */
export function metered(response: Response, check: (bytes: number) => void): Response {
  if (!response.body) return response
  const measure = partMeter(response.ok ? ['\n\n', '\n\r\n', '\r\r'] : [])
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      check(measure(chunk))
      controller.enqueue(chunk)
    },
  })
  return new Response(response.body.pipeThrough(meter), response)
}
