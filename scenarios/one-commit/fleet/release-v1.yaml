apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: shop}
spec:
  interval: 10h
  timeout: 10m
  chart:
    spec:
      chart: web
      sourceRef: {kind: GitRepository, name: chart}
  values:
    dbHost: db.shop
