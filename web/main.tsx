import './ui/theme.css'
import './ui/ui.css'
import { render } from 'preact'
import { App } from './app.tsx'
import { takeTokenFromAddress } from './lib/api.ts'
import { onShortcut } from './lib/shortcuts.ts'

takeTokenFromAddress()
addEventListener('keydown', onShortcut)
render(<App />, document.body)
