# What the agent learned in this turn. However often it is applied, it is stored once.
apiVersion: mnemo.dev/v1alpha1
kind: MemoryApply
metadata:
  name: turn-1-remember
spec:
  memories: alice
  changes:
  - action: create
    value:
      content: "Parcels for Alice go to the bakery next door."
      metadata:
        topic: "delivery"
    reason: "she asked for it about order #4127"
