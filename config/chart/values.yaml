# The manager's image, which `make image` builds. It is required.
image: ""
# Further flags of the manager, such as --cache-bytes=128Mi.
extraArgs: []
# Merged into the Deployment's spec, its Pod's and its container's. A list replaces the one that is there.
deployment: {}
pod: {}
container: {}
# For a bucket's web identity.
serviceAccountAnnotations: {}

# The namespaces to serve, which must exist. By default the manager serves all.
namespaces: []
# While the data API is unavailable, no namespace of the cluster finishes deleting.
dataAPI: true

certificates:
  # By default the manager makes and renews its own.
  certManager: false

bucket:
  # Such as s3://mnemo?region=eu-west-1
  url: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  credentialsSecret: ""
  # Cluster or Bucket, for entities that do not say.
  defaultStorage: ""

embedder:
  url: ""
  model: ""
  # A Secret whose entry "key" is the API key.
  keySecret: ""
  queryPrefix: ""
  textPrefix: ""
  minSimilarity: ""

# A ServiceMonitor and alert rules, for the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}

# Limits who reaches the manager's Pods. Each list holds peers of a NetworkPolicy.
networkPolicy:
  enabled: false
  # The API server, for the webhook and the data API. If empty, anyone.
  apiServer: []
  # Those who read metrics. If empty, nobody.
  scrapers: []
