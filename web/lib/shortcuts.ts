/** `/` goes to the search box, and `j` and `k` move through the rows of any list. */
export function onShortcut(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog')
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return
  const target = targetOf(event.key)
  if (!target) return
  event.preventDefault()
  target.focus()
}

function targetOf(key: string): HTMLElement | null | undefined {
  if (key === '/') return document.querySelector<HTMLElement>('input[type=search]')
  if (key !== 'j' && key !== 'k') return undefined
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')]
  const at = rows.findIndex((row) => row.contains(document.activeElement))
  return rows[Math.max(0, at + (key === 'j' ? 1 : -1))]
}
