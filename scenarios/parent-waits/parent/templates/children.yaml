{{- if semverCompare ">=1.1.0" .Chart.AppVersion }}
{{- range list "child-dns" "child-ingress" }}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: {{ . }}
spec:
  chartRef: {kind: ExternalArtifact, name: child}
  interval: 10m
  dependsOn:
    - name: {{ $.Release.Name }}
{{- end }}
{{- end }}
