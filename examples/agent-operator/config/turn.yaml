apiVersion: agents.example.com/v1
kind: Turn
metadata:
  name: hello
spec:
  agent: concierge
  prompt: I like tea.
