# A new version rolls every workload.
version: "1"
progressDeadlineSeconds: 600
maxUnavailable: 0
# By name: `replicas`, the `request` of each of its `containers`, and that of a `sidecar` if it has one.
workloads: {}
