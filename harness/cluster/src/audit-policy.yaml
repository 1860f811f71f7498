# Only writes are logged. A no-op write shows only in the response's resourceVersion, so bodies are logged
# too, except where they are secret or huge.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
omitManagedFields: true
rules:
  - level: None
    verbs: [get, list, watch, head]
  - level: None
    users: ["system:apiserver"]
  - level: None
    resources:
      - {group: coordination.k8s.io}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
      - {group: events.k8s.io}
      - {group: "", resources: [events]}
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, serviceaccounts/token]}
      - {group: apiextensions.k8s.io}
  - level: RequestResponse
