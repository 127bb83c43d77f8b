#!/usr/bin/env bash
# Serves a small open chat model on 127.0.0.1 as an OpenAI-compatible endpoint with tool calling.
#
#   scripts/serve-model.sh [llama-server options]
#   PAWL_BASE_URL=http://127.0.0.1:8089/v1 PAWL_MODEL=SmolLM2-360M-Instruct pawl run APP TASK
#
# Needs micromamba and curl. The first run installs llama.cpp and Ollama from conda-forge, downloads
# the weights and converts them, all under ~/.cache/pawl; later runs go straight to serving.
# PORT sets the port. MODEL names another SmolLM2 instruct repository with one safetensors file.
set -euo pipefail

repository=${MODEL:-HuggingFaceTB/SmolLM2-360M-Instruct}
port=${PORT:-8089}
name=${repository##*/}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pawl
bin=$cache/tools/bin
weights=$cache/models/$name.gguf

if [[ ! -x $bin/llama-server || ! -x $bin/ollama ]]; then
  micromamba create -y -q -p "$cache/tools" -c conda-forge llama.cpp=9222 ollama=0.24.0
fi

# Ollama is here only for its converter, which needs no Python, and which runs inside its server.
convert() (
  source=$cache/models/$name.source
  mkdir -p "$source"
  cd "$source"
  for file in config.json generation_config.json tokenizer.json tokenizer_config.json \
    special_tokens_map.json model.safetensors; do
    [[ -f $file ]] && continue
    curl -fL# --retry 3 -o "$file.part" "https://huggingface.co/$repository/resolve/main/$file"
    mv "$file.part" "$file"
  done

  scratch=$(mktemp -d)
  export HOME=$scratch OLLAMA_MODELS=$scratch/models OLLAMA_HOST=127.0.0.1:$port OLLAMA_NO_CLOUD=1
  "$bin/ollama" serve >"$scratch/log" 2>&1 &
  converter=$!
  trap 'kill $converter && wait $converter; rm -rf "$scratch"' EXIT
  until grep -q 'Listening on' "$scratch/log"; do
    kill -0 $converter 2>/dev/null || { cat "$scratch/log" >&2 && exit 1; }
    sleep 0.2
  done
  echo "FROM \"$source\"" >"$scratch/Modelfile"
  "$bin/ollama" create converted -f "$scratch/Modelfile"
  converted=$("$bin/ollama" show converted --modelfile | sed -n 's/^FROM //p')
  "$bin/llama-quantize" "$converted" "$weights.part" Q8_0 >/dev/null
  mv "$weights.part" "$weights"
  rm -r "$source"
)
[[ -f $weights ]] || convert

# The converter does not know SmolLM2's pre-tokenizer, and the model's own template leaves tools out.
exec "$bin/llama-server" --model "$weights" --alias "$name" --host 127.0.0.1 --port "$port" \
  --ctx-size 8192 --parallel 1 --cache-prompt --cache-ram 1024 --reasoning off --poll 0 --no-webui \
  --override-kv tokenizer.ggml.pre=str:smollm \
  --jinja --chat-template-file "$(dirname "$0")/serve-model.jinja" "$@"
