upgauge: 1
name: expired-watch
description: Changing a CRD gives its kind a new cache, for which a watch's resourceVersion is too old.
timeScale: 60

steps:
  - apply:
      wait: true
      create:
        apiVersion: apiextensions.k8s.io/v1
        kind: CustomResourceDefinition
        metadata: {name: widgets.example.com}
        spec:
          group: example.com
          scope: Namespaced
          names: {kind: Widget, plural: widgets}
          versions:
            - name: v1
              served: true
              storage: true
              schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apply: {create: {apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}}
  - apply: {patch: CustomResourceDefinition/widgets.example.com, merge: {spec: {names: {shortNames: [wg]}}}}
    as: changed
  # The API server ends the old cache's watches a second later.
  - soak: 10m
  - apply: {patch: Widget/default/one, merge: {spec: {size: 2}}}
    as: relisted
  - soak: 1m

checks:
  - name: across
    state: {object: Widget/default/one, since: changed, always: {cel: self.spec.size > 0}}
  - name: afterwards
    state: {object: Widget/default/one, since: relisted.done, always: {cel: self.spec.size == 2}}
  - name: other-kind
    unchanged: {object: Namespace/default, since: changed}
