#!/usr/bin/env bash
# Starts a local cluster, applies config/samples and shows what Mnemo made of them.
# Given a folder, it keeps the data there and goes on serving; otherwise it leaves nothing.
# Any further arguments are the manager's.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
dir=${1:-$scratch/cluster}
mkfifo "$scratch/output"
bin/manager --local "$dir" "${@:2}" >"$scratch/output" &
manager=$!
trap 'kill "$manager" 2>/dev/null || true; wait "$manager" || true; rm -rf "$scratch"' EXIT
trap 'exit 0' INT TERM

exec 3<"$scratch/output"
while read -r line <&3 || exit 1; do
  [[ $line == 'Mnemo is ready'* ]] && break
  echo "$line"
done
echo "${line%%. *}."

dir=$(cd "$dir" && pwd)
export KUBECONFIG=$dir/kubeconfig KUBECACHEDIR=$dir/cache KUBERC=off PATH=$dir/bin:$PWD/bin:$PATH

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

await() {
  kubectl wait --timeout=60s "$@" >/dev/null
}

# Records and Views follow their entity by a moment, so wait until both have reached its last commit.
await_entity() {
  local kind=$1 name=$2 source=$3 sequence
  sequence=$(kubectl get "$kind" "$name" -o 'jsonpath={.state.sequence}')
  await view/next-turn --for="jsonpath={.status.basis.sources[?(@.name==\"$source\")].version}=$sequence"
  await records --for=create --field-selector "spec.subject.name=$name" --selector "mnemo.dev/sequence=$sequence"
}

show kubectl apply -k config/samples
await memoryapply/turn-1-remember transcriptappend/turn-1-answer --for=condition=Ready
await_entity memories alice facts
await_entity transcript support chat

show kubectl get memories,transcripts,views
printf '\nThe View next-turn, ready for a model call:\n'
kubectl get view next-turn -o 'jsonpath={range .status.entries[*]}  {.source}{"\t"}{.content}{.json}{"\n"}{end}'
show kubectl get records

if [[ $# -eq 0 ]]; then
  printf '\nTo keep a cluster running and try it yourself: make run\n'
  exit
fi

cat <<NEXT

Try these in another terminal:

  export KUBECONFIG=$(printf %q "$KUBECONFIG") PATH=$(printf %q "$dir/bin:$PWD/bin"):"\$PATH"
  kubectl mnemo add alice 'Alice prefers dark chocolate.' --metadata '{"topic":"food"}'
  kubectl mnemo search memories/alice chocolate
  kubectl mnemo view next-turn
  kubectl mnemo history memories/alice

Ctrl-C stops the cluster and keeps its data in $dir.
NEXT
wait "$manager"
