apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata:
  name: vm
  annotations: {release.cozystack.io/helm-install-disable-wait: "true"}
spec:
  application: {kind: VMInstance, singular: vminstance, plural: vminstances}
  release:
    prefix: vm-
    chartRef: {kind: ExternalArtifact, name: vm, namespace: cozy-system}
---
apiVersion: cozystack.io/v1alpha1
kind: ApplicationDefinition
metadata: {name: redis}
spec:
  application: {kind: Redis, singular: redis, plural: redises}
  release:
    prefix: redis-
    chartRef: {kind: ExternalArtifact, name: redis, namespace: cozy-system}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: redisfailovers.databases.spotahome.com}
spec:
  group: databases.spotahome.com
  scope: Namespaced
  names: {kind: RedisFailover, plural: redisfailovers}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
