apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet, namespace: default}
spec:
  url: ${url:git}/fleet
  ref: {branch: main}
  interval: 1h
