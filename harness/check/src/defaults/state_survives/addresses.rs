//! Addresses that were handed out to an object, and that whoever has noted them will find changed.

use serde_json::Value;
use upgauge_kube::object::{items, text};

use super::super::finding::{Finding, Severity};
use super::super::upgrade::Upgrade;
use crate::history::Timeline;
use crate::wording::brief;

const REMEDY: &str = "Pin the address in the manifest, or update DNS and allow-lists with the upgrade.";

pub fn changed(upgrade: &Upgrade) -> Vec<Finding> {
    let services = upgrade.users("", "Service");
    let is_balancer = |state: &&Value| state["spec"]["type"] == "LoadBalancer";
    let added = services.iter().filter(|it| upgrade.before(it).is_none()).filter_map(|it| upgrade.after(it));
    let added: Vec<&Value> = added.filter(is_balancer).collect();
    let of_services = services.iter().filter_map(|service| {
        let before = upgrade.before(service)?;
        // A load balancer that takes over the ports of one that went is that one under a new name.
        let ports =
            |state: &Value| Vec::from_iter(items(state, "/spec/ports").iter().map(|it| it["port"].as_u64()));
        let mut heirs = added.iter().copied().filter(|it| {
            is_balancer(&before)
                && text(it, "/metadata/namespace") == service.key.namespace
                && (it["spec"]["selector"] == before["spec"]["selector"] || ports(it) == ports(before))
        });
        let after = upgrade.after(service).or_else(|| heirs.next())?;
        Some((*service, before, after, of_service(before, after)?))
    });
    let entrances = [
        ("networking.k8s.io", "Ingress", "/spec/ingressClassName"),
        ("gateway.networking.k8s.io", "Gateway", "/spec/gatewayClassName"),
    ];
    let of_entrances = entrances.into_iter().flat_map(|(group, kind, class)| {
        upgrade.users(group, kind).into_iter().filter_map(move |entrance| {
            let (before, after) = (upgrade.before(entrance)?, upgrade.after(entrance)?);
            let is_new = kind == "Gateway"
                && differs(before, after, "/metadata/uid")
                && !differs(after, &Value::Null, "/spec/addresses");
            let is_moved =
                [before, after].iter().all(|it| it.pointer(class).is_some()) && differs(before, after, class);
            let why = is_moved
                .then_some((class, "its class changed"))
                .or(is_new.then_some(("/metadata/uid", "it was made again")));
            Some((entrance, before, after, why?))
        })
    });
    let finding = |(timeline, before, after, (field, why)): (&Timeline, &Value, &Value, (&str, &str))| {
        let finding = Finding::new(
            Severity::Warning,
            &timeline.key,
            upgrade.window.end,
            format!("will have another address, because {why}"),
        );
        finding.field(field).values(brief(before.pointer(field)), brief(after.pointer(field))).remedy(REMEDY)
    };
    of_services.chain(of_entrances).map(finding).collect()
}

fn differs(before: &Value, after: &Value, pointer: &str) -> bool {
    before.pointer(pointer) != after.pointer(pointer)
}

/// The field that tells, and why.
fn of_service(before: &Value, after: &Value) -> Option<(&'static str, &'static str)> {
    let differs = |pointer| differs(before, after, pointer);
    let annotations = after["metadata"]["annotations"].as_object().into_iter().flat_map(|it| it.keys());
    let pins = |name: &String| {
        ["loadbalancerips", "ipam-ips", "/ips", "eip-allocations", "load-balancer-ipv4"]
            .iter()
            .any(|end| name.to_lowercase().ends_with(end))
    };
    let is_pinned = after["spec"]["loadBalancerIP"].is_string() || { annotations }.any(pins);
    let is_balancer = before["spec"]["type"] == "LoadBalancer";
    let keeps_node_port = |was: &Value| {
        let is = items(after, "/spec/ports")
            .iter()
            .find(|is| is["port"] == was["port"] && is["protocol"] == was["protocol"]);
        is.is_none_or(|is| is["nodePort"] == was["nodePort"])
    };
    Some(match () {
        () if is_balancer && differs("/spec/type") => ("/spec/type", "it is no longer a load balancer"),
        () if is_balancer
            && differs("/spec/loadBalancerIP")
            && before["spec"]["loadBalancerIP"].is_string() =>
        {
            ("/spec/loadBalancerIP", "it no longer asks for its old one")
        }
        () if is_balancer && !is_pinned && differs("/metadata/name") => {
            ("/metadata/name", "it was renamed, and gets a new load balancer")
        }
        () if is_balancer && !is_pinned && differs("/metadata/uid") => {
            ("/metadata/uid", "it was made again, and gets a new load balancer")
        }
        () if before["spec"]["type"] == "NodePort"
            && !items(before, "/spec/ports").iter().all(keeps_node_port) =>
        {
            ("/spec/ports", "a node port changed")
        }
        () if !is_balancer
            && differs("/spec/clusterIP")
            && text(before, "/spec/clusterIP").contains(['.', ':']) =>
        {
            ("/spec/clusterIP", "its cluster IP was given up")
        }
        () => return None,
    })
}
