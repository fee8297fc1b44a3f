#!/usr/bin/env bash
# Keeps what a release stores in a --local folder, with a dump and exports of it, as testdata/local/NAME.tar.gz.
# Usage: keep-local.sh BIN NAME, where the folder BIN holds that release's manager and kubectl-mnemo.
set -euo pipefail
bin=$(cd "$1" && pwd)
archive=$(cd "$(dirname "$0")" && pwd)/testdata/local/$2.tar.gz
if [[ -e $archive ]]; then
  echo "$archive exists, and kept data is never replaced" >&2
  exit 1
fi

scratch=$(mktemp -d)
cd "$scratch"
"$bin/manager" --local folder >output &
manager=$!
trap 'kill "$manager" 2>/dev/null || true; wait "$manager" || true; rm -rf "$scratch"' EXIT
until grep -q '^Mnemo is ready' output; do
  kill -0 "$manager"
  sleep 1
done
export KUBECONFIG=$scratch/folder/kubeconfig KUBECACHEDIR=$scratch/cache KUBERC=off PATH=$scratch/folder/bin:$bin:$PATH

await() { kubectl wait --timeout=120s "$@"; }

# alice and support get Pages and then a few commits more; bob and brief have a journal alone.
kubectl apply -f - <<'YAML'
apiVersion: mnemo.dev/v1alpha1
kind: ContentContract
metadata: {name: notes-v1}
spec:
  key: notes
  version: 1
  schema: {properties: {metadata: {type: object}}}
  rules: [{rule: "size(self.content) <= 500", message: keep it short}]
---
apiVersion: mnemo.dev/v1alpha1
kind: Memories
metadata: {name: alice, labels: {team: support}}
spec:
  contentContract: {key: notes, version: 1}
  history: {metadataFields: [topic]}
  items: [{key: style, content: Prefers short answers., metadata: {topic: style}}]
---
apiVersion: mnemo.dev/v1alpha1
kind: Transcript
metadata: {name: support}
spec: {messages: [{role: user, content: "Where is my order?"}]}
YAML
kubectl mnemo add alice 'Exact <b> 仓库' --key exact --operation run-1/first --metadata '{"gone":null,"ref":12345678901234567890}'
for i in $(seq 200); do printf '{"key":"note-%d","content":"Note %d %0400d"}\n' "$i" "$i" 0; done |
  kubectl mnemo import memories/alice -
kubectl mnemo delete alice note-1
for i in $(seq 12); do kubectl mnemo append support "$(printf 'Message %d %0400d' "$i" 0)" --operation "run-1/$i"; done
await --for='jsonpath={.state.erasedByFold}' memories/alice
await --for='jsonpath={.state.root}' transcript/support
kubectl mnemo add bob 'Likes tea.' --key drink --create
kubectl mnemo append brief 'Hello.' --create

# Escaping makes this message larger in a Page than etcd allows for an object, unless the Page is compressed.
kubectl mnemo append escaped 'Before.' --create
{
  printf '[{"op":"add","path":"/requests","value":[{"messages":[{"format":"openai-chat","json":"{\\"role\\":\\"user\\",\\"content\\":\\"'
  printf '\\u007f%.0s' $(seq 174750)
  printf '\\"}"}]}]}]'
} >patch.json
kubectl patch transcript escaped --type=json --patch-file patch.json

kubectl apply -f - <<'YAML'
apiVersion: mnemo.dev/v1alpha1
kind: View
metadata: {name: once}
spec: {mode: Once, sources: [{name: facts, memories: {name: bob}, select: {all: true}}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: View
metadata: {name: live}
spec: {sources: [{name: facts, memories: {name: bob}, select: {all: true}}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: MemoryApply
metadata: {name: remember}
spec: {memories: alice, changes: [{action: update, key: note-3, value: {content: Lives in Lyon.}, reason: said so}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: MemoryApply
metadata: {name: refused}
spec: {memories: bob, changes: [{action: delete, key: home}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: TranscriptAppend
metadata: {name: answer}
spec: {transcript: support, messages: [{role: assistant, content: It ships today.}]}
---
apiVersion: mnemo.dev/v1alpha1
kind: Record
metadata: {name: run-1}
spec: {type: Custom, custom: {title: First run}}
YAML
await --for=condition=Ready view/once memoryapply/remember transcriptappend/answer
await --for=condition=Stalled memoryapply/refused
# The Once View must not show this item, and the refused command must never delete it.
kubectl mnemo add bob 'Lives in Ghent.' --key home
await --for='jsonpath={.status.count}=2' view/live
for entity in memories/{alice,bob} transcript/{support,brief,escaped}; do
  sequence=$(kubectl get "$entity" -o 'jsonpath={.state.sequence}')
  await records --for=create --selector "mnemo.dev/entity=${entity#*/},mnemo.dev/sequence=$sequence"
  kubectl mnemo export "$entity" "${entity#*/}.export"
done
kubectl get -o json records,memories,transcripts,pages,contentcontracts,views,memoryapplies,transcriptappends >dump.json
"$(dirname "$(readlink folder/bin/kubectl)")/etcd" --version >etcd-version

kill "$manager"
wait "$manager"
# A start makes the keys, the logs and the rest of the folder anew.
mkdir -p "$(dirname "$archive")"
tar -czf "$archive" --exclude '*.tmp' folder/data/etcd-0 dump.json etcd-version ./*.export
