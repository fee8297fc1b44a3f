apiVersion: apps/v1
kind: Deployment
metadata:
  name: mnemo-embedder
  namespace: mnemo-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: mnemo-embedder
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mnemo-embedder
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: ollama
        image: ollama/ollama:0.24.0
        env:
        - {name: MODEL, value: all-minilm}
        - {name: HOME, value: /home/ollama}
        - {name: OLLAMA_HOST, value: "0.0.0.0:11434"}
        # Keep the model loaded, or the first search after a pause would wait for it.
        - {name: OLLAMA_KEEP_ALIVE, value: "-1"}
        ports:
        - {name: http, containerPort: 11434}
        lifecycle:
          # The Pod is not ready before this has ended.
          postStart:
            exec:
              command: [sh, -c, 'until ollama pull "$MODEL"; do sleep 2; done']
        readinessProbe:
          httpGet: {path: /, port: http}
        resources:
          requests:
            cpu: "1"
            memory: 256Mi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: home, mountPath: /home/ollama}
      volumes:
      - name: home
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: mnemo-embedder
  namespace: mnemo-system
spec:
  selector:
    app.kubernetes.io/name: mnemo-embedder
  ports:
  - {name: http, port: 11434}
---
# Ollama asks for no credentials, and whoever reaches it can replace its model.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mnemo-embedder
  namespace: mnemo-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: mnemo-embedder
  ingress:
  - from:
    - podSelector:
        matchLabels:
          app.kubernetes.io/name: mnemo
