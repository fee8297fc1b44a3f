# What a valid memory looks like. A contract never changes; new checks get a new version.
apiVersion: mnemo.dev/v1alpha1
kind: ContentContract
metadata:
  name: customer-facts-v1
spec:
  key: customer-facts
  version: 1
  schema:
    required: ["metadata"]
    properties:
      metadata:
        type: "object"
        required: ["topic"]
        properties:
          topic:
            enum: ["style", "delivery", "food"]
  rules:
  - rule: "size(self.content) <= 280"
    message: "a fact fits in 280 characters"
