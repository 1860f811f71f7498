upgauge: 1
platform: cozystack
versions: ["${from}", "${to}"]

flux:
  shards: {tenants: 5}

# cozystack-api binds port 8080 of every interface, and cozystack-controller has telemetry. Isolated, neither can
# reach or be reached by anything but the API server.
images:
  - image: ghcr.io/cozystack/cozystack/cozystack-controller:${version}
    path: ${programs}/${version}/cozystack-controller
    isolated: true
    when: {source: programs}
  - image: ghcr.io/cozystack/cozystack/cozystack-api:${version}
    path: ${programs}/${version}/cozystack-api
    isolated: true
    flags:
      --tls-cert-file: "{volume:/tmp/cozystack-api-certs}/tls.crt"
      --tls-private-key-file: "{volume:/tmp/cozystack-api-certs}/tls.key"
      --kubeconfig: "{file:kubeconfig}"
      --authentication-kubeconfig: "{file:kubeconfig}"
      --authorization-kubeconfig: "{file:kubeconfig}"
    when: {source: programs}

# As in Cozystack, the disks' chart changes at once, while the platform's own releases take their turns.
charts:
  - {path: "${charts}/${version}/apps/vm-disk", artifact: cozy-system/cozystack-vm-disk-application-kubevirt-vm-disk}
  - {path: "${charts}/${version}/system/application-definition-crd", artifact: "cozy-system/definition-crd-${version}"}
  - {path: "${charts}/${version}/system/cozystack-controller", artifact: "cozy-system/controller-${version}"}
  - {path: "${charts}/${version}/system/vm-disk-rd", artifact: "cozy-system/vm-disk-rd-${version}"}
  - {path: "${charts}/${version}/system/cozystack-api", artifact: "cozy-system/api-${version}"}

manifests: [releases.yaml]
