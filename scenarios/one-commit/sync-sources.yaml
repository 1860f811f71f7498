apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: sources, namespace: flux-system}
spec:
  interval: 1h
  url: ${url:git}/sources
  ref: {branch: main}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: sources, namespace: flux-system}
spec:
  interval: 10h
  timeout: 30m
  prune: true
  sourceRef: {kind: GitRepository, name: sources}
