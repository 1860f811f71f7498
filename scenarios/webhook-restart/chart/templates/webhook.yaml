apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook}
spec:
  strategy:
    type: {{ .Values.strategy }}
  selector:
    matchLabels: {app: webhook}
  template:
    metadata:
      labels:
        app: webhook
        version: {{ .Chart.AppVersion | quote }}
    spec:
      containers:
        - name: main
          image: upgauge.invalid/workload:builtin
---
apiVersion: v1
kind: Service
metadata: {name: webhook}
spec:
  selector: {app: webhook}
  ports: [{port: 443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rules}
webhooks:
  - name: rules.upgauge.invalid
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig:
      service:
        name: webhook
        namespace: {{ .Release.Namespace }}
    objectSelector:
      matchLabels: {upgauge.invalid/rules: "true"}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
