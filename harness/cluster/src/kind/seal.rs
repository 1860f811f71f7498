//! Keeps pods from reaching anything but the cluster and the file server. The node itself still pulls images.

use super::docker;
use super::node::{PODS, SERVICES};
use crate::error::Error;

/// Routing rules come after kube-proxy has translated a Service's address, and none of its own rules can overtake them.
/// Docker's resolver is in the node, so it is shut off apart.
pub async fn seal(node: &str, server: &str) -> Result<(), Error> {
    let (route, filter) = (
        format!("ip rule add from {PODS}"),
        format!("iptables --wait --table mangle --append PREROUTING --source {PODS}"),
    );
    let commands = [
        format!("{route} to {PODS} lookup main priority 100"),
        format!("{route} to {server} lookup main priority 101"),
        format!("{route} prohibit priority 102"),
        format!("{filter} --destination {PODS},{SERVICES} --jump ACCEPT"),
        format!("{filter} --protocol udp --dport 53 --jump DROP"),
        format!("{filter} --protocol tcp --dport 53 --jump DROP"),
    ];
    docker::run(&["exec", node, "sh", "-ec", &commands.join("\n")]).await.map(drop)
}
