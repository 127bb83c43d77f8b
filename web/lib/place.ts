import { useEffect, useState } from 'preact/hooks'

type Query = Record<string, string | number | undefined>

/** Where the reader is. All of it is in the address, so every view has a link. */
export interface Place {
  path: string[]
  query: Record<string, string | undefined>
}

/** A path and a query, each part escaped. It serves the API's addresses as well as the page's. */
export function address(path: readonly (string | number)[], query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []))
  return path.map(encodeURIComponent).join('/') + (given.length ? `?${new URLSearchParams(given)}` : '')
}

export const link = (path: readonly string[], query?: Query) => `#/${address(path, query)}`

/** A link to the same view, with some of its query changed. */
export const near = (place: Place, query: Query) => link(place.path, { ...place.query, ...query })

function current(): Place {
  const [path = '', query] = location.hash.slice(1).split('?')
  const unescaped = (part: string) => new URLSearchParams(`part=${part}`).get('part') ?? part
  return {
    path: path.split('/').filter(Boolean).map(unescaped),
    query: Object.fromEntries(new URLSearchParams(query)),
  }
}

export function usePlace(): Place {
  const [place, setPlace] = useState(current)
  useEffect(() => {
    const update = () => setPlace(current())
    update()
    addEventListener('hashchange', update)
    return () => removeEventListener('hashchange', update)
  }, [])
  return place
}
