# What was said. A provider's message is kept as its exact JSON.
apiVersion: mnemo.dev/v1alpha1
kind: Transcript
metadata:
  name: support
spec:
  messages:
  - role: user
    content: "I am away this week. Can order #4127 go to the bakery next door, like all my parcels from now on?"
  - format: openai-chat
    json: '{"role":"assistant","content":null,"tool_calls":[{"id":"call_1","type":"function","function":{"name":"redirect_order","arguments":"{\"order\":4127,\"to\":\"neighbour\"}"}}]}'
  - format: openai-chat
    json: '{"role":"tool","tool_call_id":"call_1","content":"redirected, due Thursday"}'
