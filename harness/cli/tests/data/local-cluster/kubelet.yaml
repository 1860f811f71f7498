upgauge: 1
name: kubelet
description: Pods fail where a kubelet would refuse them, and recover. Each wait is an assertion.
timeScale: 60

x-main: &main {name: main, image: example.com/app}
x-pod: &pod {apiVersion: v1, kind: Pod}
x-mount: &mount [{name: v, mountPath: /v}]
x-renamed: &renamed [{name: X, valueFrom: {secretKeyRef: {name: login, key: renamed}}}]

steps:
  - apply: {chart: chart, artifact: default/early, version: 1.0.0}
  - apply:
      create:
        - {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: made-up-damson-17}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}
        - apiVersion: helm.toolkit.fluxcd.io/v2
          kind: HelmRelease
          metadata: {name: early}
          spec: {chartRef: {kind: ExternalArtifact, name: early}, interval: 10h, timeout: 2h}
  - apply: {delete: ConfigMap/default/gone}
  - apply:
      create:
        - {apiVersion: v1, kind: Secret, metadata: {name: issued}}
        - apiVersion: networking.k8s.io/v1
          kind: Ingress
          metadata: {name: site, annotations: {cert-manager.io/issuer: own}}
          spec: {tls: [{secretName: issued}], defaultBackend: {service: {name: site, port: {number: 80}}}}
  - apply: {delete: Secret/default/issued}
  - apply:
      create:
        - {<<: *pod, metadata: {name: mends-key}, spec: {containers: [{<<: *main, env: *renamed}]}}
        - <<: *pod
          metadata: {name: mends-init}
          spec:
            initContainers: [{<<: *main, name: sidecar, restartPolicy: Always}, {<<: *main, name: init, env: *renamed}]
            containers: [*main]
        - <<: *pod
          metadata: {name: mends-volume}
          spec: {volumes: [{name: v, configMap: {name: gone}}], containers: [{<<: *main, volumeMounts: *mount}]}
        - <<: *pod
          metadata: {name: probe}
          spec: {containers: [{<<: *main, readinessProbe: {httpGet: {port: http}}}]}
        - <<: *pod
          metadata: {name: root}
          spec: {securityContext: {runAsNonRoot: true, runAsUser: 0}, containers: [*main]}
        - <<: *pod
          metadata: {name: outside}
          spec:
            volumes: [{name: v, persistentVolumeClaim: {claimName: by-hand}}]
            containers:
              - {<<: *main, volumeMounts: *mount, env: [{name: X, valueFrom: {secretKeyRef: {name: late, key: a}}}]}
        - {<<: *pod, metadata: {name: issued}, spec: {containers: [{<<: *main, envFrom: [{secretRef: {name: issued}}]}]}}
        - <<: *pod
          metadata: {name: finite}
          spec:
            restartPolicy: Never
            initContainers: [{<<: *main, name: sidecar, restartPolicy: Always}]
            containers: [*main]
  - wait:
      object: Pod/default/mends-key
      until: {cel: "self.status.containerStatuses[0].state.waiting.reason == 'CreateContainerConfigError'"}
  - wait:
      object: Pod/default/mends-init
      until: {Initialized: false, cel: "self.status.initContainerStatuses[1].state.waiting.message.contains('renamed')"}
  - wait: {object: Pod/default/mends-volume, until: {Ready: {status: false, message: 'configmap "gone" not found'}}}
  - wait: {object: Pod/default/probe, until: {Ready: {status: false, message: Readiness probe errored}}}
  - wait:
      object: Pod/default/root
      until: {cel: "self.status.containerStatuses[0].state.waiting.message.contains('non-root policy')"}
  - wait:
      object: Pod/default/hook
      until: {cel: "self.status.containerStatuses[0].state.waiting.message.contains('after-the-hook')"}
  - wait: {object: Pod/default/finite, until: {cel: self.status.phase == "Succeeded"}}
  - wait: {object: Pod/default/outside, until: {Ready: true}}
  - wait: {object: Pod/default/issued, until: {Ready: true}}

  - apply:
      create:
        - {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {renamed: made-up-damson-17}}
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: gone}}
        - {apiVersion: v1, kind: Secret, metadata: {name: late}, stringData: {b: made-up-damson-17}}
  - wait: {object: Pod/default/mends-*, count: 3, until: {Ready: true}}
  - wait: {object: Pod/default/outside, until: {Ready: false}}

checks:
  - name: said-why
    state:
      object: Event/default/mends-volume.failedmount.*
      # Two API groups serve each Event, under different field names.
      eventually: {cel: '(has(self.note) ? self.note : self.message).startsWith("MountVolume.SetUp failed")'}
