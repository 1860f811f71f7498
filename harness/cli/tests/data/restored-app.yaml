apiVersion: v1
kind: ConfigMap
metadata: {name: app, namespace: default}
data: {greeting: hello}
