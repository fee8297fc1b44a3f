# The agent's answer, appended once.
apiVersion: mnemo.dev/v1alpha1
kind: TranscriptAppend
metadata:
  name: turn-1-answer
spec:
  transcript: support
  messages:
  - role: assistant
    content: "Done. It reaches the bakery on Thursday."
