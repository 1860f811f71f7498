spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: coredns
          args: [-conf, /Corefile]
          readinessProbe: {periodSeconds: 1}
