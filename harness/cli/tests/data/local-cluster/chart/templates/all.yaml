apiVersion: v1
kind: ConfigMap
metadata: {name: after-the-hook}
---
apiVersion: v1
kind: Pod
metadata:
  name: hook
  annotations: {helm.sh/hook: pre-install}
spec:
  restartPolicy: Never
  containers: [{name: main, image: example.com/app, envFrom: [{configMapRef: {name: after-the-hook}}]}]
