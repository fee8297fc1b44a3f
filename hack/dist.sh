#!/usr/bin/env bash
# Builds what a release consists of into dist/. Run it through `make dist` or `make image`.
set -euo pipefail
cd "$(dirname "$0")/.."
: "${VERSION:?}" "${IMAGE:?}" "${LDFLAGS:?}" "${PLATFORMS:?}" "${BUILDFLAGS?}"

mkdir -p dist
work=$(mktemp -d dist/.work.XXXXXX)
trap 'rm -rf "$work"' EXIT

build() {
  local program=$1 platform=$2
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build $BUILDFLAGS -ldflags "-s -w $LDFLAGS" -o "$work/$platform/$program" "./cmd/$program"
}

manifest() {
  cat >"$work/kustomization.yaml" <<YAML
resources: [../../config/default]
images: [{name: mnemo, newName: "${IMAGE%:*}", newTag: "${IMAGE##*:}"}]
YAML
  "$(go run ./hack/controlplane)/kubectl" kustomize "$work" >dist/install.yaml
}

archives() {
  rm -f dist/*.tar.gz
  for platform in $PLATFORMS; do
    for program in manager kubectl-mnemo; do
      build "$program" "$platform"
      cp LICENSE "$work/$platform"
      tar -czf "dist/${program}_${VERSION}_${platform/\//_}.tar.gz" -C "$work/$platform" "$program" LICENSE
    done
  done
}

checksums() {
  local sum=(sha256sum)
  command -v sha256sum >/dev/null || sum=(shasum -a 256)
  (cd dist && "${sum[@]}" install.yaml *.tar.gz >checksums.txt)
}

image() {
  local binaries=()
  for platform in $PLATFORMS; do
    if [[ $platform == linux/* ]]; then
      build manager "$platform"
      binaries+=("$PWD/$work/$platform/manager")
    fi
  done
  go -C hack/tools run ./image -name "$IMAGE" -output "$PWD/$work/image" "${binaries[@]}"
  tar -cf dist/image.tar -C "$work/image" oci-layout index.json blobs
}

for part in "$@"; do
  "$part"
done
ls dist
