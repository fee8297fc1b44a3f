#!/usr/bin/env bash
# Fails if a Go package that a release had in api/ or pkg/ has changed so that a program written against it could break.
# Run it through `make apidiff`.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${APIDIFF:?}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

status=0
for release in "$@"; do
  mkdir "$work/$release"
  git archive "$release" | tar -xf - -C "$work/$release"
  packages=$(go -C "$work/$release" list ./api/... ./pkg/...)
  for package in $packages; do
    (cd "$work/$release" && "$APIDIFF" -w "$work/released" "$package")
    breaks=$("$APIDIFF" -incompatible "$work/released" "$package")
    echo "$package since $release: ${breaks:-no incompatible change}"
    [[ -z $breaks ]] || status=1
  done
done
exit "$status"
