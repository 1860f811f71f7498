# yaml-language-server: $schema=../../scenarios/schema.json
upgauge: 1
name: cozystack
description: On Cozystack's own programs, a disk whose import gets a 404 must not keep a worker during an upgrade.
timeScale: 60
platform: platform.yaml
needs: [upstream]

parameters:
  charts: {description: "A folder with the `packages` of each version, as VERSION/apps and so on. `run` makes it."}
  source: {default: programs, values: [programs, images], description: On kind the images can be pulled.}
  programs: {default: programs, description: A folder with VERSION/cozystack-api and VERSION/cozystack-controller.}
  from: {default: v1.5.4}
  to: {default: v1.6.0}

x-lineage: &lineage
  apps.cozystack.io/application.group: apps.cozystack.io
  apps.cozystack.io/application.kind: VMDisk

steps:
  - apply: [builtin:fixtures/cdi/manifests/crd.yaml, crds.yaml]
  - simulate: {certificates: issue}
  - simulate: {origin: /healthy.img, status: 200}
  - deploy: ${from}
  # The controller restarts the API once it has seen the definitions.
  - wait:
      object: Deployment/cozy-system/cozystack-api
      until:
        cel: >-
          "cozystack.io/config-hash" in self.spec.template.metadata.annotations && self.status.replicas == 1
          && self.status.observedGeneration == self.metadata.generation && self.status.updatedReplicas == 1
  - wait: {object: APIService/v1alpha1.apps.cozystack.io, until: {Available: true}}

  # The disks are installed before there is an importer, which leaves them as old disks are: Ready.
  - apply: disks.yaml
  - wait: {object: HelmRelease/tenant-a/vm-disk-*, count: 2, until: {Ready: true}}
  - apply: builtin:fixtures/cdi/manifests/importer.yaml
  - wait: {object: DataVolume/tenant-a/vm-disk-healthy, until: {Ready: true}}
  - wait: {object: DataVolume/tenant-a/vm-disk-broken, until: {Running: {status: false, reason: Error}}}

  # Cozystack's lineage webhook, which does not run here, would add these labels.
  - apply:
      patch: WorkloadMonitor/tenant-a/vm-disk-healthy
      merge: {metadata: {labels: {<<: *lineage, apps.cozystack.io/application.name: healthy}}}
  - apply:
      patch: WorkloadMonitor/tenant-a/vm-disk-broken
      merge: {metadata: {labels: {<<: *lineage, apps.cozystack.io/application.name: broken}}}

  - deploy: ${to}
    as: upgrade
  # The definition gets the wait settings that would free the worker. It is for the controller to pass them on.
  - apply:
      patch: ApplicationDefinition/vm-disk
      merge:
        spec:
          release:
            healthCheckExprs: [{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, current: "true"}]
    as: definition-changed
  - soak: 20m

  # This shows that WorkloadsReady is live: a monitor that wants a pod, as the chart's does not, turns it False.
  - apply: {patch: WorkloadMonitor/tenant-a/vm-disk-broken, merge: {spec: {minReplicas: 1}}}
    as: monitor-changed
  - wait: {object: VMDisk/tenant-a/broken, until: {WorkloadsReady: false}}

moments:
  artifact-changed:
    object: ExternalArtifact/cozy-system/cozystack-vm-disk-application-kubevirt-vm-disk
    since: upgrade
    changes: status.artifact.revision
  spec-synced:
    object: HelmRelease/tenant-a/vm-disk-broken
    since: upgrade
    becomes: {cel: has(self.spec.healthCheckExprs)}

checks:
  - name: worker-hold
    hold: {release: tenant-a/vm-disk-broken, since: upgrade, total: 5m}
  - name: sync-latency
    latency: {from: artifact-changed, to: spec-synced, within: 5m}
  - name: sync-lag
    latency: {from: definition-changed, to: spec-synced, within: 5m}
  - name: workloads-ready
    state: {object: VMDisk/tenant-a/broken, since: upgrade, until: monitor-changed, eventually: {WorkloadsReady: false}}
  - name: workloads-ready-is-live
    state: {object: VMDisk/tenant-a/broken, since: monitor-changed, eventually: {WorkloadsReady: false}}
  - name: healthy-disk-upgrades
    count: {actions: tenant-a/vm-disk-healthy, since: upgrade, action: upgrade, outcome: succeeded, min: 1}
  - name: healthy-disk-hold
    hold: {release: tenant-a/vm-disk-healthy, since: upgrade, longest: 5m}
  - name: healthy-disk-ready
    state: {object: VMDisk/tenant-a/healthy, since: upgrade, eventually: {Ready: true, WorkloadsReady: true}}
