# A support agent's turn: what it knows of Alice, what was said, and the View
# that assembles both for the next model call.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- contentcontract.yaml
- memories.yaml
- memoryapply.yaml
- transcript.yaml
- transcriptappend.yaml
- view.yaml
