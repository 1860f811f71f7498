apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: chart, namespace: shop}
spec:
  interval: 1h
  url: ${url:git}/chart
  ref: {tag: v2.0.0}
