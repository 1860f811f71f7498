# Stands for what the Redis operator makes of the RedisFailover.
apiVersion: apps/v1
kind: Deployment
metadata: {name: redis-cache, namespace: tenant-a}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/instance: redis-cache}
  template:
    metadata:
      labels: {app.kubernetes.io/instance: redis-cache}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - {name: redis, image: "upgauge.invalid/workload:builtin"}
