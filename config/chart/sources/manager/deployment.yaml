apiVersion: apps/v1
kind: Deployment
metadata:
  name: mnemo-manager
  namespace: mnemo-system
  labels:
    app.kubernetes.io/name: mnemo
spec:
  # Both serve the webhook; the leader runs the controllers.
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: mnemo
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mnemo
    spec:
      serviceAccountName: mnemo-manager
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: mnemo
      terminationGracePeriodSeconds: 45
      containers:
      - name: manager
        image: mnemo:latest
        args:
        - --leader-elect
        - --webhook-address=:9443
        - --metrics-address=:8443
        - --health-address=:8081
        - --cert-dir=/certificates
        - --rotate-certificates
        env:
        # Collect garbage harder before the memory limit is reached.
        - name: GOMEMLIMIT
          value: 900MiB
        ports:
        - name: webhook
          containerPort: 9443
        - name: metrics
          containerPort: 8443
        - name: health
          containerPort: 8081
        readinessProbe:
          httpGet:
            path: /readyz
            port: health
          periodSeconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: health
          periodSeconds: 20
          timeoutSeconds: 5
        lifecycle:
          # Keep serving until the API server has stopped sending writes here.
          preStop:
            sleep:
              seconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 512Mi
          limits:
            memory: 1Gi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - name: certificates
          mountPath: /certificates
      volumes:
      - name: certificates
        emptyDir:
          medium: Memory
          sizeLimit: 1Mi
