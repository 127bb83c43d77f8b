import { isJSONRPCRequest, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { metered } from '../core/bytes.ts'
import { LONGEST_MESSAGE, TOO_LONG } from './results.ts'

/** The code of the error that stands in for an answer which can no longer come. */
export const STREAM_ENDED = -2_147_483_648

/**
 * The client's own transport keeps a message of any length, and leaves a request waiting once its stream has
 * ended for good. This one hangs up on a message that is too long, and fails such a request.
 */
export class HttpTransport extends StreamableHTTPClientTransport {
  /** Why we hung up, if we did. */
  lastWords = ''

  constructor(url: string, headers: Record<string, string> | undefined) {
    const check = (bytes: number) => {
      if (bytes <= LONGEST_MESSAGE) return
      this.lastWords = TOO_LONG
      this.close()
    }
    super(new URL(url), {
      requestInit: { headers },
      fetch: async (...request) => metered(await fetch(...request), check),
    })
  }

  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options)
    const error = { code: STREAM_ENDED, message: 'The response stream ended.' }
    // The client drops this if the request has had its answer.
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    return super.send(message, { onRequestStreamEnd, ...options })
  }
}
