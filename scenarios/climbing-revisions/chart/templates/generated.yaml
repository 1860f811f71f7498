apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-generated
data:
  # No two renders are alike, which is no reason to upgrade.
  values.yaml: |
    nonce: {{ randAlpha 16 | quote }}
