import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { metered } from '../core/bytes.ts'
import { LONGEST_MESSAGE, TOO_LONG } from './results.ts'

/** The client's own transport keeps a message of any length. This one hangs up on one that is too long. */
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
}
