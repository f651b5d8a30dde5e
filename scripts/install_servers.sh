#!/bin/sh
# The HTTP runtimes are tested against the real programs. Installs their CPU builds into .venv/servers.
set -eu
servers="$(cd "$(dirname "$0")/.." && pwd)/.venv/servers"

# Each gets a prefix of its own: beside llama.cpp, Ollama loads that one's ggml library and crashes.
install() {
    prefix="$servers/$1"
    if [ -e "$prefix/installed-$3" ]; then return; fi
    if ! command -v micromamba >/dev/null; then
        echo "The tests need micromamba on PATH to install $1; get it with 'brew install micromamba' or as" \
            "the Mamba project's installation guide says, then run make test again." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2=$3=cpu*"
    touch "$prefix/installed-$3"
}

install llama-server llama.cpp 9222
install ollama ollama 0.24.0
