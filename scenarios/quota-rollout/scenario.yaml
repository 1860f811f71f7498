# yaml-language-server: $schema=../schema.json
upgauge: 1
name: quota-rollout
description: A tenant's quota must leave its control plane room to roll.
timeScale: 60
# The two tenants request more CPU than a small node has.
needs: [local]
flux: {requeueDependency: 5s}

# At rest a tenant uses 2145m: two control-plane pods of 360m, a CSI controller of 7 × 125m, two controllers of
# 125m and three etcd members of 100m. In a new cluster, the first two control-plane pods lack a 50m container.
parameters:
  quota: {default: 2400m, description: The limit on a tenant's requests.cpu.}
  csiRequest: {default: 125m, description: The request of each of the CSI controller's containers.}
  maxUnavailable: {default: 0, description: Of the control plane's rollout.}

steps:
  - apply: {chart: chart, artifact: platform/workloads}
  - apply: tenants.yaml
  - wait: {object: ResourceQuota/*/tenant, count: 2, until: {cel: has(self.status.used)}}
  - apply: {create: releases.yaml, wait: true}

  # Helm does not wait for these rollouts, just as it does not for those that an operator makes.
  - title: give the new cluster its second revision
    apply: {patch: HelmRelease/created/control-plane, merge: {spec: {values: {workloads: {control-plane: {sidecar: 50m}}}}}}
    as: rollout
  - title: upgrade the existing cluster
    apply: {patch: HelmRelease/upgraded/control-plane, merge: {spec: {values: {version: "2"}}}}
  - title: wait until each rollout has finished or passed its deadline
    wait:
      object: Deployment/*/control-plane
      count: 2
      until:
        cel: >-
          self.metadata.generation == 2 && self.status.observedGeneration == 2
          && (self.status.replicas == 2 && self.status.updatedReplicas == 2 && self.status.availableReplicas == 2
          || self.status.conditions.exists(c, c.reason == "ProgressDeadlineExceeded"))

  # The next upgrade does wait, and the releases that depend on it follow.
  - apply:
      patch: HelmRelease/*/control-plane
      merge: {spec: {upgrade: {disableWait: false}, values: {upgradedAgain: true}}}
  # Flux writes the history a moment before `observedGeneration`, and until then a dependency is not ready.
  - wait:
      object: HelmRelease/*/control-plane
      until: {cel: "self.status.history[0].version == 3 && self.status.observedGeneration == self.metadata.generation"}
  - apply: {reconcile: HelmRelease/*/components}

x-rolled-out: &rolled-out
  Progressing: {status: true, reason: NewReplicaSetAvailable}
  ReplicaFailure: absent

checks:
  - name: creation-rolls-out
    state: {object: Deployment/created/control-plane, since: rollout, eventually: *rolled-out}
  - name: upgrade-rolls-out
    state: {object: Deployment/upgraded/control-plane, since: rollout, eventually: *rolled-out}
  - name: creation-releases-ready
    state: {object: HelmRelease/created/components, since: rollout, eventually: {Ready: true}}
  - name: upgrade-releases-ready
    state: {object: HelmRelease/upgraded/components, since: rollout, eventually: {Ready: true}}

  - name: creation-refused
    state:
      object: Deployment/created/control-plane
      eventually:
        Progressing: {status: false, reason: ProgressDeadlineExceeded}
        ReplicaFailure:
          status: true
          message: "requested: requests.cpu=360m, used: requests.cpu=2045m, limited: requests.cpu=2400m"
    when: {case: no-room}
  - name: upgrade-refused
    state:
      object: Deployment/upgraded/control-plane
      eventually:
        Progressing: {status: false, reason: ProgressDeadlineExceeded}
        ReplicaFailure:
          status: true
          message: "requested: requests.cpu=360m, used: requests.cpu=2145m, limited: requests.cpu=2400m"
    when: {case: no-room}
  - name: no-release-names-it
    state:
      object: HelmRelease
      since: rollout
      never: {cel: 'self.status.conditions.exists(c, c.message.contains("quota"))'}
    when: {case: no-room}

# A ReplicaSet that was refused backs off in real time. Each remedy meets some refusals, so it gets a lower
# scale, which keeps the back-off well within the progress deadline. The case ends when its rollouts do.
cases:
  - name: no-room
    description: A new cluster is 5m short of a third control-plane pod, and an existing one 105m.
    fails: [creation-rolls-out, upgrade-rolls-out, creation-releases-ready, upgrade-releases-ready]
    because: "requests.cpu is 105m short: 360m requested, 2145m used, 2400m allowed"
  - name: smaller-requests
    description: The CSI controller gives up exactly the 105m that were missing.
    with: {csiRequest: 110m}
    timeScale: 5
  - name: larger-quota
    description: The quota has room for exactly one more pod.
    with: {quota: 2505m}
    timeScale: 5
  - name: max-unavailable
    description: An old pod may go before a new one comes.
    with: {maxUnavailable: 1}
    timeScale: 5
