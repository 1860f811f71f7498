upgauge: 1
name: disks
description: What the fake CDI does with each kind of class and source. Each wait is an assertion.
timeScale: 60
x-disk: &disk {apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume}
x-class: &class {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: upgauge.invalid/simulated}
x-csi: &csi {<<: *class, provisioner: csi.upgauge.invalid}
steps:
  - simulate: {origin: /good.img, status: 200}
  - apply:
      create:
        - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: csi.upgauge.invalid}}
        - {<<: *csi, metadata: {name: csi}}
        - {<<: *csi, metadata: {name: csi-late}, volumeBindingMode: WaitForFirstConsumer}
        - {<<: *csi, metadata: {name: csi-other}}
        - {<<: *class, metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer}
  - apply: [builtin:fixtures/cdi/manifests/crd.yaml, builtin:fixtures/cdi/manifests/importer.yaml]
  - apply:
      create:
        - {<<: *disk, metadata: {name: clone}, spec: {source: {pvc: {name: good}}, storage: {storageClassName: csi}}}
        - {<<: *disk, metadata: {name: copy}, spec: {source: {pvc: {name: good}}, storage: {storageClassName: simulated}}}
        - {<<: *disk, metadata: {name: across}, spec: {source: {pvc: {name: good}}, storage: {storageClassName: csi-other}}}
        - {<<: *disk, metadata: {name: missing}, spec: {source: {http: {url: "${url:origin}/no.img"}}, storage: {storageClassName: csi}}}
        - {<<: *disk, metadata: {name: late}, spec: {source: {blank: {}}, storage: {storageClassName: late}}}
        - {<<: *disk, metadata: {name: csi-late}, spec: {source: {blank: {}}, storage: {storageClassName: csi-late}}}
        - <<: *disk
          metadata: {name: at-once, annotations: {cdi.kubevirt.io/storage.bind.immediate.requested: ""}}
          spec: {source: {blank: {}}, storage: {storageClassName: csi-late}}
  - wait: {object: DataVolume/default/clone, until: {cel: self.status.phase == "CloneScheduled"}}
  - wait: {object: DataVolume/default/late, until: {cel: self.status.phase == "WaitForFirstConsumer"}}
  - wait: {object: DataVolume/default/csi-late, until: {cel: self.status.phase == "PendingPopulation"}}
  - wait: {object: DataVolume/default/at-once, until: {Ready: true, Bound: true}}
  - wait: {object: DataVolume/default/missing, until: {Bound: false, Running: {status: false, reason: Error}}}

  - apply:
      create:
        - {<<: *disk, metadata: {name: good}, spec: {source: {http: {url: "${url:origin}/good.img"}}, storage: {storageClassName: csi}}}
        - apiVersion: v1
          kind: Pod
          metadata: {name: consumer}
          spec:
            containers: [{name: main, image: example.invalid/vm:1}]
            volumes: [{name: a, persistentVolumeClaim: {claimName: late}}, {name: b, persistentVolumeClaim: {claimName: csi-late}}]
  - wait: {object: DataVolume/default/*late, count: 2, until: {Ready: true}}
  - wait: {object: DataVolume/default/c*, count: 3, until: {Ready: true}}
  - wait: {object: PersistentVolumeClaim/default/good, until: {cel: self.status.phase == "Bound"}}
  - wait: {object: DataVolume/default/across, until: {cel: self.status.phase == "CSICloneInProgress"}}
  - apply: {patch: DataVolume/default/good, merge: {metadata: {labels: {may: change}}}}
  - apply: {patch: DataVolume/default/good, merge: {spec: {storage: {storageClassName: csi-other}}}}
    title: edit a spec
checks:
  - name: stays-in-flight
    state: {object: DataVolume/default/across, never: {Ready: true}}
