apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata:
  name: {{ .Release.Name }}
spec:
  source:
    http: {url: "https://images.example.invalid/missing.img"}
  storage:
    resources:
      requests: {storage: 1Gi}
