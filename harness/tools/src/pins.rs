//! The versions that upgauge uses unless it is told otherwise.

pub const KUBERNETES: &str = "1.34.3";
pub const FLUX: &str = "2.8.8";
pub const HELM: &str = "4.2.0";
/// `fixtures/kind-tool/go.mod` must agree.
pub const KIND: &str = "0.33.0";

/// The newest etcd on conda-forge.
pub const ETCD: &str = "3.4.16";

/// The etcd whose image kubeadm pairs with [`KUBERNETES`].
pub const ETCD_IMAGE: &str = "3.6.5";

/// source-controller and kustomize-controller when built from source. `fixtures/flux-tools/go.mod` must agree.
pub const FLUX_TOOLS: &str = "1.9.6";
