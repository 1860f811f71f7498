upgauge: 1
name: steps
description: The steps that no shipped scenario uses. Each wait shows that the step before it had its effect.
timeScale: 60
platform: reference

images:
  - image: example.com/greeter
    build: {command: [install, greeter.sh, greeter], output: greeter}
    env: {DATA: "{volume:/data}"}

x-containers: &containers [{name: main, image: example.com/unmapped}]

steps:
  - deploy: [1.2.0, 1.3.0]
    as: hop
  - exec: [sh, -c, 'cp "$KUBECONFIG" kubeconfig-seen']

  - fault: {stop: cozy-system/cozystack-controller}
    as: stopped
  - apply: builtin:scenarios/worker-hold/disks.yaml
  - simulate: {jobs: default/migrate, outcome: fail}
  - apply:
      create:
        apiVersion: batch/v1
        kind: Job
        metadata: {name: migrate}
        spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: *containers}}}
  - wait: {object: Job/default/migrate, until: {Failed: true}}
  - fault: undo
    as: resumed
  - wait: {object: HelmRelease/tenant-a/*, count: 2, until: {Ready: true}}

  - simulate: {object: DataVolume/tenant-a/*, status: {phase: Succeeded}}
  - wait: {object: VMDisk/tenant-a/*, until: {WorkloadsReady: true}}
  - simulate: {pods: {labels: {app: cni}}, crash: true, existing: true}
  - wait:
      object: {kind: Pod, labels: {app: cni}}
      until: {Ready: false, cel: "self.status.containerStatuses[0].restartCount >= 3"}

  - apply:
      create:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {word: hello}}
        - apiVersion: v1
          kind: Pod
          metadata: {name: greeter}
          spec:
            restartPolicy: Never
            volumes: [{name: data, configMap: {name: greeting}}]
            containers:
              - name: main
                image: example.com/greeter:7
                args: [$(WHO)]
                env: [{name: WHO, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
                volumeMounts: [{name: data, mountPath: /data}]
  - wait: {object: Pod/default/greeter, until: {cel: self.status.phase == "Succeeded"}}

checks:
  - name: both-hops
    count: {revisions: cozy-system/network, exactly: 2}
  - name: nothing-while-stopped
    count: {actions: "*/*", action: install, since: stopped, until: resumed, max: 0}
  - name: built-program-ran
    state:
      object: Pod/default/greeter
      eventually: {cel: 'self.status.containerStatuses[0].state.terminated.message == "hello default"'}
