#!/usr/bin/env bash
# Installs schemathesis into a temporary folder, and runs the test that points it at a cluster of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work"
"$work/bin/pip" install --quiet --disable-pip-version-check schemathesis==4.32.5
MNEMO_TEST_SCHEMATHESIS=$work/bin/schemathesis go test -count=1 -v -timeout 0 ./test/dataapi -run Schemathesis
