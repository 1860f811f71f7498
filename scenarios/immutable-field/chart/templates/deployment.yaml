apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
      {{- if eq .Chart.AppVersion "1.1.0" }}
      component: web
      {{- end }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
        {{- if semverCompare ">=1.1.0" .Chart.AppVersion }}
        component: web
        {{- end }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: upgauge.invalid/workload:builtin
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
