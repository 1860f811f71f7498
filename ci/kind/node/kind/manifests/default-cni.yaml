# kind creates whatever is in this file, which may not be empty. The network itself needs no object.
apiVersion: v1
kind: ConfigMap
metadata: {name: node-network, namespace: kube-system}
data: {configuration: /etc/cni/net.d/10-node.conflist}
