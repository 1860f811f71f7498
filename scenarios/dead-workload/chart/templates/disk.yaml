{{- if semverCompare ">=1.1.0" .Chart.AppVersion }}
apiVersion: cdi.kubevirt.io/v1beta1
kind: DataVolume
metadata:
  name: {{ .Release.Name }}-data
spec:
  source: {blank: {}}
  storage:
    storageClassName: not-installed
    resources:
      requests: {storage: 1Gi}
{{- end }}
