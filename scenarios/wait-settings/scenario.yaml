# yaml-language-server: $schema=../schema.json
upgauge: 1
name: wait-settings
description: Each wait setting must reach its release, and decide an upgrade over a stuck DataVolume as it should.
timeScale: 60
platform: reference

parameters:
  platform: {default: 1.2.0, description: The version of the platform.}
  route: {default: definition, values: [definition, component], description: Where the settings are written.}

# There is a release for each row of charts/catalogue/values.yaml. Four of them wait out their timeouts, and the
# rest share the fifth worker. More would only make the upgrades compete for CPU, and lengthen every hold.
flux:
  workers: 5
  shards: {shard0: null}

steps:
  - deploy: ${platform}
  - apply: {chart: charts/disk, artifact: cozy-system/disk, version: 1.0.0}
  - apply: {chart: charts/catalogue, artifact: cozy-system/catalogue, version: 1.0.0}
  - apply: {create: catalogue.yaml, wait: true}
  - apply: applications.yaml
    when: {route: definition}
  - wait: {object: HelmRelease/tenant-a/*, count: 11, until: {Ready: true}}

  - simulate:
      object: DataVolume/tenant-a/*
      status:
        phase: ImportInProgress
        conditions: [{type: Ready, status: "False", reason: TransferRunning}]
  - simulate: {pods: tenant-a/legacy-deployment-*, readyAfter: 10h}
  - wait: {object: DataVolume/tenant-a/*, count: 11, until: {Ready: false}}

  # The settings come after the installs, some of which they would fail.
  - apply: {chart: charts/catalogue, artifact: cozy-system/catalogue, version: 2.0.0}
    as: configure
  - wait: {object: {kind: HelmRelease, labels: {catalogue: 2.0.0}}, count: 11, until: {}}
    when: {route: definition}
  - wait:
      object: HelmRelease/tenant-a/*
      until: {cel: 'self.metadata.annotations["release.cozystack.io/built-from"] == "2"'}
    when: {route: component}

  - title: leave each release one attempt
    apply:
      patch: HelmRelease/tenant-a/*
      merge: {spec: {interval: 10h, upgrade: {strategy: {retryInterval: 10h}}}}
    as: configured
  - wait:
      object: HelmRelease/tenant-a/*
      until: {cel: self.status.observedGeneration == self.metadata.generation}

  - apply: {chart: charts/disk, artifact: cozy-system/disk, version: 2.0.0}
    as: upgrade
  - wait:
      object: HelmRelease/tenant-a/*
      until:
        cel: >-
          self.status.history[0].chartVersion.startsWith("2.")
          || self.status.conditions.exists(c, c.type == "Stalled")

x-times-out: &times-out {since: upgrade, action: upgrade, outcome: timeout, exactly: 1}
x-succeeds: &succeeds {since: upgrade, action: upgrade, outcome: succeeded, exactly: 1}

checks:
  - name: unset-leaves-release
    unchanged: {object: HelmRelease/tenant-a/unset, since: configure, until: configured}
  - name: unset-adds-no-field
    state:
      object: HelmRelease/tenant-a/unset
      never: {cel: has(self.spec.waitStrategy) || has(self.spec.healthCheckExprs)}
  - name: expressions-imply-poller
    state:
      object: HelmRelease/tenant-a/always-current
      since: upgrade
      always: {cel: has(self.spec.waitStrategy) && self.spec.waitStrategy.name == "poller"}

  - {name: unset, count: {<<: *times-out, actions: tenant-a/unset}}
  - {name: always-current, count: {<<: *succeeds, actions: tenant-a/always-current}}
  - {name: never-current, count: {<<: *times-out, actions: tenant-a/never-current}}
  - {name: unevaluable, count: {<<: *times-out, actions: tenant-a/unevaluable}}
  - {name: absent-kind, count: {<<: *succeeds, actions: tenant-a/absent-kind}}
  - {name: legacy, count: {<<: *succeeds, actions: tenant-a/legacy}}
  - {name: legacy-expression, count: {<<: *succeeds, actions: tenant-a/legacy-expression}}
  - {name: legacy-deployment, count: {<<: *times-out, actions: tenant-a/legacy-deployment}}
  - {name: disable-wait, count: {<<: *succeeds, actions: tenant-a/disable-wait}}
  - name: failed
    state:
      object: HelmRelease/tenant-a/failed
      since: upgrade
      eventually: {Ready: {status: false, reason: UpgradeFailed, message: failed early}}
  - name: syntax-error
    state:
      object: HelmRelease/tenant-a/syntax-error
      since: upgrade
      always: {Stalled: {status: true, reason: InvalidCELExpression}}
  - name: syntax-error-runs-nothing
    count: {actions: tenant-a/syntax-error, since: upgrade, exactly: 0}

cases:
  - name: definition
    description: The settings are those of ApplicationDefinitions, and are synced to existing releases.
  - name: component
    description: The settings are those of a Package's components.
    with: {route: component}
  - name: not-synced
    description: Before 1.2.0 a definition's settings do not reach existing releases, which wait as if unset.
    with: {platform: 1.1.0}
    fails:
      - expressions-imply-poller
      - always-current
      - absent-kind
      - legacy
      - legacy-expression
      - failed
      - syntax-error
      - syntax-error-runs-nothing
    because: DataVolume
