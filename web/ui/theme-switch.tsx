import { useLayoutEffect, useState } from 'preact/hooks'

const KEY = 'pawl.theme'
const NEXT: Record<string, string> = { auto: 'light', light: 'dark', dark: 'auto' }

export function ThemeSwitch() {
  const [theme, setTheme] = useState(localStorage.getItem(KEY) ?? 'auto')
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme
    localStorage.setItem(KEY, theme)
  }, [theme])
  const label = `Theme: ${theme}`
  return (
    <button
      type="button"
      class="theme"
      title={label}
      aria-label={label}
      onClick={() => setTheme(NEXT[theme] ?? 'auto')}
    >
      <span class={`theme-icon ${theme}`} />
    </button>
  )
}
