processor:
  ignoreTypes: ["List$", "^Head$"]
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.37"
