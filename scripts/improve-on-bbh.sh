#!/usr/bin/env bash
# Runs eval and improve on a real model, and measures before and after on tasks that improve never saw.
# Usage: PAWL_MODEL=... [PAWL_BASE_URL=...] scripts/improve-on-bbh.sh sports_understanding.json FOLDER
# The data is the task of that name from BIG-Bench Hard (Suzgun et al. 2022, MIT). Run it again to resume.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
data=$(realpath "$1")
mkdir -p "$2" && cd "$2"
pawl() { node "$root/dist/cli/main.js" "$@"; }

node -e '
  const { canary, examples } = require(process.argv[1])
  const tasks = examples.map(({ input, target }) => ({ canary, input, expected: target }))
  fs.writeFileSync("improve.json", JSON.stringify(tasks.slice(0, 200)))
  fs.writeFileSync("unseen.json", JSON.stringify(tasks.slice(200)))
' "$data"

cat > app.mjs <<'APP'
export default {
  id: 'sports',
  version: '1',
  settings: { temperature: 0, maxOutputTokens: 32 },
  limits: { steps: 1 },
  roles: { main: { instructions: 'You answer questions about sport.' } },
  grade: ({ content, expected }) => /^\W*(yes|no)\b/i.exec(content)?.[1].toLowerCase() === expected,
}
APP

# Written for this script, in case the model proposes nothing that works.
cat > edits.json <<'EDITS'
[
  { "component": "system-prompt", "operation": "set-persona-suffix", "content": "Think about which sport each player plays." },
  { "component": "guardrails", "operation": "add-guardrail", "content": "Reply with one word, yes or no." },
  { "component": "memory", "operation": "add-memory", "content": "A sentence is plausible when its player and its action belong to one sport." }
]
EDITS

pawl eval app.mjs --tasks unseen.json --concurrency 1 --json > before.json
pawl improve app.mjs --tasks improve.json --concurrency 1 --sample 8 --json > proposed.json
winner() { node -p "require('./$1').revision ?? ''"; }
revision=$(winner proposed.json)
if [ -z "$revision" ]; then
  pawl improve app.mjs --tasks improve.json --concurrency 1 --edits edits.json --json > written.json
  revision=$(winner written.json)
fi
[ -z "$revision" ] || pawl harness apply app.mjs "$revision"
pawl eval app.mjs --tasks unseen.json --concurrency 1 --json > after.json
