# What is known of Alice. The manifest owns these items; agents add others beside them.
# Quote text: unquoted, YAML reads `no` as false and cuts `order #7` at the #.
apiVersion: mnemo.dev/v1alpha1
kind: Memories
metadata:
  name: alice
spec:
  contentContract:
    key: customer-facts
    version: 1
  history:
    metadataFields: ["topic"]
  items:
  - key: "tone"
    content: "Alice likes brief replies."
    metadata:
      topic: "style"
  - key: "allergy"
    content: "Alice is allergic to hazelnuts."
    metadata:
      topic: "food"
