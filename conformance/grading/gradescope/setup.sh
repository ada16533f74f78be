#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the autograder's image.
set -euo pipefail
source="$(cd "$(dirname "$0")" && pwd)"
venv="$(dirname "$source")/venv"

python=python3
if ! python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'; then
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || python=python3.11
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes "$python" "$python-venv"
fi
"$python" -m venv "$venv"
cd "$source"
"$venv/bin/pip" install --no-cache-dir --requirement requirements.txt

# Student code runs as `nobody`. Where it writes the environment, it may not read ours.
if grep --quiet '"kind": "envs"' autograder.json; then
    chmod go-rwx "$venv"/lib/python*/site-packages/flightspec
fi
