apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  suspend: true
  interval: 10h
  timeout: 10m
  chart:
    spec:
      chart: web
      sourceRef: {kind: GitRepository, name: chart}
  values:
    database: {host: db.shop}
