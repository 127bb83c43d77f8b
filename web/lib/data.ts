import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { type Failure, failureOf } from '../../src/core/errors.ts'
import { changes, request } from './api.ts'

export interface Loaded<T> {
  data?: T
  error?: Failure
}

interface Refresh {
  /** Load again this often, in milliseconds. */
  every?: number
  /** Load again whenever this changes. */
  version?: unknown
  /** Show the last path's data until the new one's arrives. */
  keep?: boolean
}

const RETRY = 2000
/** A reply is followed by a rest this many times as long, so a large run can't keep the server busy. */
const REST = 3

export const pause = (time: number) => new Promise((resolve) => setTimeout(resolve, time))

/** What the API has at a path, kept fresh. With no path, it waits. */
export function useData<T>(path: string | undefined, { every, version, keep }: Refresh = {}): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T> & { path?: string }>({})
  const wake = useRef(() => {})

  useLayoutEffect(() => wake.current(), [version])
  useLayoutEffect(() => {
    if (!path) return
    const controller = new AbortController()
    const { signal } = controller
    changes.addEventListener('change', () => wake.current(), { signal })

    async function follow(path: string) {
      for (let data: T | undefined; !signal.aborted; ) {
        const stale = new Promise<void>((resolve) => {
          wake.current = resolve
        })
        const began = performance.now()
        let error: Failure | undefined
        try {
          data = await (await request(path, { signal })).json()
        } catch (thrown) {
          error = failureOf(thrown)
        }
        if (signal.aborted) return
        setLoaded({ path, data, error })
        await pause(Math.max(100, REST * (performance.now() - began)))
        const timer = error ? RETRY : every
        await Promise.race(timer ? [stale, pause(timer)] : [stale])
      }
    }
    follow(path)
    return () => controller.abort()
  }, [path, every])

  return keep || loaded.path === path ? loaded : {}
}
