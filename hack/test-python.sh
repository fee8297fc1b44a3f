#!/usr/bin/env bash
# Lints the Python package, and tests it as users get it: from a wheel, and from the last commit's git URL.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
cd integrations/python

# So far the environment has none of the extras, which the package must work without.
pip install pytest "mnemo @ git+file://localhost$repository#subdirectory=integrations/python"
pytest -q -p no:cacheprovider tests/test_client.py -k README

pip uninstall --yes mnemo
pip wheel --no-deps --wheel-dir "$work" .
pip install --requirement requirements-test.txt "$(echo "$work"/mnemo-*.whl)[langgraph,openai-agents]"
ruff check --no-cache
ruff format --no-cache --check
mypy --cache-dir "$work/mypy"
mypy --cache-dir "$work/mypy" ../../test/bench # It uses the package.
pytest -q -p no:cacheprovider
