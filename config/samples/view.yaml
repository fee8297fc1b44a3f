apiVersion: v1
kind: ConfigMap
metadata:
  name: persona
data:
  system: "You answer customers of a chocolate shop."
---
# The context of the next model call. It follows its sources as they change.
apiVersion: mnemo.dev/v1alpha1
kind: View
metadata:
  name: next-turn
spec:
  sources:
  - name: prompt
    configMap:
      name: persona
  - name: facts
    memories:
      name: alice
    select:
      all: true
  - name: chat
    transcript:
      name: support
    select:
      last: 20
  members:
  - source: prompt
    key: "system"
  budget:
    tokens: 2000
