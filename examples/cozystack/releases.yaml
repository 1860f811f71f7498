# What cozystack-operator would make of these four packages. No install waits: the deploy step watches the workloads.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: application-definition-crd, namespace: cozy-system}
spec:
  interval: 10h
  timeout: 60m
  chartRef: {kind: ExternalArtifact, name: "definition-crd-${version}"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cozystack-controller, namespace: cozy-system}
spec:
  interval: 10h
  timeout: 60m
  install: {disableWait: true}
  dependsOn: [{name: application-definition-crd}]
  chartRef: {kind: ExternalArtifact, name: "controller-${version}"}
  values:
    cozystackController:
      image: ghcr.io/cozystack/cozystack/cozystack-controller:${version}
      disableTelemetry: true
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: vm-disk-rd, namespace: cozy-system}
spec:
  interval: 10h
  timeout: 60m
  dependsOn: [{name: application-definition-crd}]
  chartRef: {kind: ExternalArtifact, name: "vm-disk-rd-${version}"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cozystack-api, namespace: cozy-system}
spec:
  interval: 10h
  timeout: 60m
  install: {disableWait: true}
  dependsOn: [{name: cozystack-controller}, {name: vm-disk-rd}]
  chartRef: {kind: ExternalArtifact, name: "api-${version}"}
  values:
    _cluster: {root-host: example.invalid}
    cozystackAPI:
      image: ghcr.io/cozystack/cozystack/cozystack-api:${version}
      replicas: 1
  # Its own defaults for the tenants' releases, at the run's time scale. The probe keeps a pod from being sent requests
  # before it listens, which the chart leaves to chance.
  postRenderers:
    - kustomize:
        patches:
          - target: {kind: Deployment}
            patch: |
              - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--helmrelease-interval=${delay:5m}"}
              - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--helmrelease-retry-interval=${delay:30s}"}
              - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--helmrelease-install-timeout=${timeout:10m}"}
              - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--helmrelease-upgrade-timeout=${timeout:10m}"}
              - {op: add, path: /spec/template/spec/containers/0/readinessProbe, value: {httpGet: {scheme: HTTPS, port: https, path: /readyz}, periodSeconds: 1}}
