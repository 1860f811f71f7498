upgauge: 1
name: servers
description: A mapped program serves an APIService and a webhook, from a network of its own.
timeScale: 60
parameters:
  program: {description: fixtures/sample-server.}
  outside: {description: An address of this machine that answers.}
images:
  - {image: example.invalid/server, path: "${program}", isolated: true, flags: {--tls: "{volume:/tls}"}}
x-trusting: &trusting {cert-manager.io/inject-ca-from: default/server}
steps:
  - simulate: {certificates: issue}
  - apply:
      create:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          metadata: {name: certificates.cert-manager.io}
          spec:
            group: cert-manager.io
            scope: Namespaced
            names: {kind: Certificate, plural: certificates}
            versions:
              - name: v1
                served: true
                storage: true
                schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
        - {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: server}, spec: {secretName: tls, dnsNames: [server.default.svc]}}
        - {apiVersion: v1, kind: Service, metadata: {name: server}, spec: {selector: {app: server}, ports: [{port: 443, targetPort: https}]}}
        - apiVersion: v1
          kind: Pod
          metadata: {name: server, labels: {app: server}}
          spec:
            containers:
              - name: server
                image: example.invalid/server:1
                env: [{name: OUT_OF_REACH, value: "${outside}"}]
                ports: [{name: https, containerPort: 8443}]
                readinessProbe: {httpGet: {scheme: HTTPS, port: https, path: /apis/sample.upgauge.invalid/v1}}
                volumeMounts: [{name: tls, mountPath: /tls}]
            volumes: [{name: tls, secret: {secretName: tls}}]
        - apiVersion: admissionregistration.k8s.io/v1
          kind: ValidatingWebhookConfiguration
          metadata: {name: server, annotations: *trusting}
          webhooks:
            - name: server.upgauge.invalid
              admissionReviewVersions: [v1]
              sideEffects: None
              clientConfig: {service: {namespace: default, name: server, path: /admit}}
              rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [limitranges]}]
        - apiVersion: apiregistration.k8s.io/v1
          kind: APIService
          metadata: {name: v1.sample.upgauge.invalid, annotations: *trusting}
          spec: {group: sample.upgauge.invalid, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: default, name: server}}
  - wait: {object: Widget/only, until: {cel: self.status.askedBy == "upgauge"}}
  - apply: {create: {apiVersion: v1, kind: LimitRange, metadata: {name: allowed}, spec: {limits: []}}}
  - apply: {create: {apiVersion: v1, kind: LimitRange, metadata: {name: forbidden}, spec: {limits: []}}}
    title: ask for what the webhook forbids
checks:
  - name: recorded
    state: {object: Widget/only, eventually: {}}
