#!/usr/bin/env bash
# Parses the requests that the tests render into the types of the providers' Python SDKs.
set -euo pipefail
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
PATH=$work/venv/bin:$PATH
pip install --quiet --disable-pip-version-check --requirement hack/sdktypes/requirements.txt

ruff check --no-cache --line-length 120 hack/sdktypes test/recall test/bench
mypy --strict --cache-dir "$work/mypy" hack/sdktypes
mypy --strict --cache-dir "$work/mypy" --ignore-missing-imports test/recall # mem0 has no types

MNEMO_TEST_REQUESTS=$work/requests.jsonl go test -count=1 -p 1 -timeout 0 \
  ./internal/memorycore/render ./internal/memorycore/view ./internal/plugin/importer/source
python hack/sdktypes/check.py "$work/requests.jsonl"
