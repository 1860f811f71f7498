upgauge: 1
name: restored
description: A snapshot keeps a Secret that was deleted missing, and the load balancer's next address new.
timeScale: 60
flux: {controllers: [source, kustomize]}

parameters:
  drift: {default: false, description: Edits an object that a kustomize-controller puts right when it starts.}

x-service: &service
  apiVersion: v1
  kind: Service
  metadata: {name: front}
  spec: {type: LoadBalancer, ports: [{port: 80}]}

steps:
  - apply: {commit: own, write: {app.yaml: restored-app.yaml}}
  - apply:
      wait: true
      create:
        - *service
        - {apiVersion: v1, kind: Secret, metadata: {name: gone}}
        - apiVersion: source.toolkit.fluxcd.io/v1
          kind: GitRepository
          metadata: {name: own}
          spec: {interval: 100h, url: "${url:git}/own", ref: {branch: main}}
        - apiVersion: kustomize.toolkit.fluxcd.io/v1
          kind: Kustomization
          metadata: {name: own}
          spec: {interval: 100h, prune: true, sourceRef: {kind: GitRepository, name: own}}
  - wait: {object: Service/default/front, until: {cel: has(self.status.loadBalancer.ingress)}}
  - apply: {delete: Service/default/front}
  - apply: {delete: Secret/default/gone}
  - apply: {patch: ConfigMap/default/app, merge: {data: {greeting: edited}}}
    when: {drift: true}

  - as: upgrade
    apply:
      create:
        - *service
        - apiVersion: v1
          kind: Pod
          metadata: {name: reader}
          spec:
            containers: [{name: main, image: example.invalid/reader:1, envFrom: [{secretRef: {name: gone}}]}]
  - wait: {object: Service/default/front, until: {cel: has(self.status.loadBalancer.ingress)}}
  - wait: {object: Pod/default/reader, until: {cel: has(self.status.containerStatuses)}}

checks:
  - name: new-address
    state:
      object: Service/default/front
      since: upgrade
      eventually: {cel: 'self.status.loadBalancer.ingress[0].ip == "192.0.2.2"'}
  - name: still-missing
    state: {object: Pod/default/reader, since: upgrade, eventually: {Ready: false}}
