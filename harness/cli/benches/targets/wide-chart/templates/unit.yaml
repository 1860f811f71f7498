# Ten objects that refer to each other. The benchmark copies whatever has `unit-0` in it.
apiVersion: v1
kind: ServiceAccount
metadata: {name: unit-0}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: unit-0}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: unit-0}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: unit-0}
subjects: [{kind: ServiceAccount, name: unit-0, namespace: "{{ .Release.Namespace }}"}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: unit-0}
data: {VERSION: "{{ .Chart.Version }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: unit-0}
stringData: {token: not-a-real-one}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: unit-0}
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: unit-0}
spec:
  selector: {matchLabels: {app: unit-0}}
  template:
    metadata: {labels: {app: unit-0}}
    spec:
      serviceAccountName: unit-0
      volumes: [{name: data, persistentVolumeClaim: {claimName: unit-0}}]
      containers:
        - name: main
          image: registry.invalid/app:{{ .Chart.Version }}
          ports: [{name: http, containerPort: 8080}]
          envFrom: [{configMapRef: {name: unit-0}}]
          env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: unit-0, key: token}}}]
          volumeMounts: [{name: data, mountPath: /data}]
---
apiVersion: v1
kind: Service
metadata: {name: unit-0}
spec: {selector: {app: unit-0}, ports: [{name: http, port: 80, targetPort: http}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: unit-0}
spec: {defaultBackend: {service: {name: unit-0, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: unit-0}
spec: {podSelector: {matchLabels: {app: unit-0}}, ingress: [{ports: [{port: http}]}]}
