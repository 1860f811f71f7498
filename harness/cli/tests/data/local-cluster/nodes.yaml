upgauge: 1
name: nodes
description: Pods get nodes, claims get volumes and a Service gets an address. Each wait is an assertion.
timeScale: 60

parameters:
  nodes: {default: null}
nodes: ${nodes}

x-containers: &containers [{name: main, image: example.com/app}]
x-apart: &apart
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart}}}
x-disk: &disk
  volumes: [{name: v, persistentVolumeClaim: {claimName: disk}}]
  containers: [{name: main, image: example.com/app, volumeMounts: [{name: v, mountPath: /v}]}]

steps:
  - apply:
      create:
        - apiVersion: storage.k8s.io/v1
          kind: StorageClass
          metadata: {name: own, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
          provisioner: disks.example.com
          volumeBindingMode: WaitForFirstConsumer
          allowVolumeExpansion: true
        - apiVersion: v1
          kind: PersistentVolumeClaim
          metadata: {name: disk}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
        - {apiVersion: v1, kind: Service, metadata: {name: outer}, spec: {type: LoadBalancer, ports: [{port: 80}]}}
        - apiVersion: apps/v1
          kind: Deployment
          metadata: {name: apart}
          spec:
            replicas: 3
            selector: {matchLabels: {app: apart}}
            template: {metadata: {labels: {app: apart}}, spec: {affinity: *apart, containers: *containers}}
  - wait: {object: Deployment/default/apart, until: {cel: self.status.readyReplicas == 3}}
  - wait: {object: Service/default/outer, until: {cel: "self.status.loadBalancer.ingress[0].ip == '192.0.2.1'"}}
  - apply:
      create:
        - {apiVersion: v1, kind: Pod, metadata: {name: disk-1}, spec: *disk}
        - {apiVersion: v1, kind: Pod, metadata: {name: disk-2}, spec: *disk}
        - {apiVersion: v1, kind: Pod, metadata: {name: disk-3}, spec: {<<: *disk, schedulerName: own}}
    as: consumer
  - wait: {object: Pod/default/disk-*, count: 3, until: {Ready: true}}
  - apply: {create: {apiVersion: v1, kind: Pod, metadata: {name: far}, spec: {<<: *disk, nodeName: upgauge-3}}}
  - wait: {object: Pod/default/far, until: {Ready: {status: false, message: Multi-Attach}}}
  - apply: {delete: Pod/default/disk-*}
  - wait: {object: Pod/default/far, until: {Ready: true}}
  - apply: {patch: PersistentVolumeClaim/default/disk, merge: {spec: {resources: {requests: {storage: 2Gi}}}}}
  - wait:
      object: PersistentVolumeClaim/default/disk
      until: {cel: self.spec.storageClassName == "own" && self.status.capacity.storage == "2Gi"}

  - apply: {patch: Deployment/default/apart, merge: {spec: {template: {metadata: {labels: {version: new}}}}}}
    as: rollout
  - soak: 4m

  # Flux comes back even if no node is open.
  - apply: {patch: {kind: Node}, merge: {spec: {unschedulable: true}}}
    as: cordoned
  - fault: {kill: helm-controller}
  - wait: {object: Pod/flux-system/*, until: {Ready: true}}

checks:
  - name: binds-late
    state: {object: PersistentVolumeClaim/default/disk, until: consumer, never: {cel: self.status.phase == "Bound"}}
  - name: rolls-out
    state:
      object: Deployment/default/apart
      since: rollout
      until: cordoned
      eventually: {cel: self.status.observedGeneration == 2 && self.status.updatedReplicas == 3}

cases:
  - name: added
  - name: fixed
    with: {nodes: 3}
    fails: [rolls-out]
    because: anti-affinity
