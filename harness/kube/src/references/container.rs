//! What a container refers to in its variables, its arguments and its probes.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{Container, EnvVarSource, ResourceFieldSelector};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::address::{self, addresses, addresses_in_variable};
use super::lookup::{Has, Lookup};
use super::reference::{Need, Part};
use super::workload::Workload;

/// The variables that are defined at some point of a container's `env`.
#[derive(Default)]
struct Scope {
    names: HashSet<String>,
    /// An `envFrom` has a source whose keys are not known.
    is_open: bool,
}

pub fn of_container(lookup: &mut Lookup, workload: &Workload, container: &Container, path: &str) {
    let mut scope = env_from(lookup, container, path);
    for variable in container.env.iter().flatten() {
        let field = format!("{path}.env[{}]", variable.name);
        if let Some(source) = &variable.value_from {
            value_from(lookup, workload, source, &field);
        }
        if let Some(value) = &variable.value {
            expand(lookup, container, &scope, value, &field);
            address::look_up(lookup, &field, addresses_in_variable(&variable.name, value));
        }
        scope.names.insert(variable.name.clone());
    }
    for (list, words) in [("command", &container.command), ("args", &container.args)] {
        let (field, mut flag) = (format!("{path}.{list}"), "");
        for word in words.iter().flatten() {
            expand(lookup, container, &scope, word, &field);
            address::look_up(lookup, &field, addresses(flag, word));
            flag = if word.starts_with('-') && !word.contains('=') { word } else { "" };
        }
    }
    for mount in container.volume_mounts.iter().flatten() {
        if let Some(expression) = &mount.sub_path_expr {
            let field = format!("{path}.volumeMounts[{}].subPathExpr", mount.mount_path);
            expand(lookup, container, &scope, expression, &field);
        }
    }
    probes(lookup, workload, container, path);
}

fn env_from(lookup: &mut Lookup, container: &Container, path: &str) -> Scope {
    let mut scope = Scope::default();
    for source in container.env_from.iter().flatten() {
        let config_map = source.config_map_ref.as_ref().map(|it| ("ConfigMap", &it.name, it.optional));
        let secret = source.secret_ref.as_ref().map(|it| ("Secret", &it.name, it.optional));
        for (kind, name, optional) in config_map.into_iter().chain(secret) {
            let (object, prefix) = (lookup.local(kind, name), source.prefix.as_deref().unwrap_or_default());
            match lookup.entries(&object) {
                Some(entries) => scope.names.extend(entries.iter().map(|entry| format!("{prefix}{entry}"))),
                None => scope.is_open = true,
            }
            if optional != Some(true) {
                lookup.object(&format!("{path}.envFrom"), Need::Start, object);
            }
        }
    }
    scope
}

fn value_from(lookup: &mut Lookup, workload: &Workload, source: &EnvVarSource, field: &str) {
    let config_map =
        source.config_map_key_ref.as_ref().map(|it| ("ConfigMap", &it.name, &it.key, it.optional));
    let secret = source.secret_key_ref.as_ref().map(|it| ("Secret", &it.name, &it.key, it.optional));
    for (kind, name, entry, optional) in config_map.into_iter().chain(secret) {
        if optional != Some(true) {
            lookup.entry(field, Need::Start, lookup.local(kind, name), entry);
        }
    }
    if let Some(selector) = &source.resource_field_ref {
        resource_field(lookup, workload, selector, field);
    }
}

pub fn resource_field(
    lookup: &mut Lookup,
    workload: &Workload,
    selector: &ResourceFieldSelector,
    field: &str,
) {
    if let Some(name) = selector.container_name.as_ref().filter(|name| !name.is_empty()) {
        let has = Has::among(name, workload.containers().map(|container| &container.name));
        lookup.own(field, Need::Start, Part::Container(name.clone()), has);
    }
}

/// The kubelet leaves a `$(NAME)` that it does not know as it stands, which is what a shell's `$(date)` needs.
fn expand(lookup: &mut Lookup, container: &Container, scope: &Scope, text: &str, field: &str) {
    for name in variables(text) {
        let is_later = container.env.iter().flatten().any(|variable| variable.name == name);
        let is_command = name.contains(|it: char| it.is_ascii_lowercase()) && !is_later;
        let has = match () {
            () if scope.names.contains(name) => Has::Yes,
            () if scope.is_open && !is_later => Has::Unknown,
            () if is_later => Has::No(vec![format!("{name} only further down")]),
            () if is_service_link(lookup, name) => Has::Yes,
            () => Has::No(Vec::new()),
        };
        let need = if is_command { Need::Possible } else { Need::Function };
        lookup.own(field, need, Part::Variable(name.to_owned()), has);
    }
}

/// The names in `$(NAME)`, where `$$` stands for a dollar sign.
pub fn variables(text: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &&str| {
        name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
    };
    let opened = text.split("$$").flat_map(|part| part.split("$(").skip(1));
    opened.filter_map(|rest| Some(rest.split_once(')')?.0)).filter(is_name)
}

/// Such as `REDIS_SERVICE_HOST`, which the kubelet sets for each Service in the namespace.
fn is_service_link(lookup: &Lookup, name: &str) -> bool {
    let prefixes = ["_SERVICE_", "_PORT"].iter().flat_map(|mark| name.match_indices(*mark));
    prefixes.map(|(end, _)| name[..end].to_lowercase().replace('_', "-")).any(|service| {
        service == "kubernetes" || lookup.snapshot.get(&lookup.local("Service", &service)).is_some()
    })
}

/// Each port that a probe or a lifecycle hook of the container connects to, with the field that has it.
pub fn probed_ports(container: &Container) -> Vec<(&'static str, IntOrString)> {
    let probes = [
        ("startupProbe", &container.startup_probe),
        ("readinessProbe", &container.readiness_probe),
        ("livenessProbe", &container.liveness_probe),
    ];
    let of_probes = probes.into_iter().filter_map(|(field, probe)| {
        let probe = probe.as_ref()?;
        let http = probe.http_get.as_ref().map(|it| it.port.clone());
        let tcp = probe.tcp_socket.as_ref().map(|it| it.port.clone());
        Some((field, http.or(tcp).or(probe.grpc.as_ref().map(|it| IntOrString::Int(it.port)))?))
    });
    let hooks = container.lifecycle.iter();
    let hooks =
        hooks.flat_map(|it| [("lifecycle.postStart", &it.post_start), ("lifecycle.preStop", &it.pre_stop)]);
    let of_hooks =
        hooks.filter_map(|(field, hook)| Some((field, hook.as_ref()?.http_get.as_ref()?.port.clone())));
    of_probes.chain(of_hooks).collect()
}

fn probes(lookup: &mut Lookup, workload: &Workload, container: &Container, path: &str) {
    for (probe, port) in probed_ports(container) {
        let field = format!("{path}.{probe}");
        match port {
            // A name is sought in the probed container alone.
            IntOrString::String(name) => {
                let has =
                    Has::among(&name, container.ports.iter().flatten().filter_map(|it| it.name.as_ref()));
                lookup.own(&field, Need::Function, Part::Port(name), has);
            }
            IntOrString::Int(number) => {
                let declared: Vec<String> =
                    workload.ports().map(|it| it.container_port.to_string()).collect();
                let has = match Has::among(&number.to_string(), &declared) {
                    Has::No(_) if declared.is_empty() || is_told_port(lookup, workload, number) => {
                        Has::Unknown
                    }
                    has => has,
                };
                lookup.own(&field, Need::Possible, Part::Port(number.to_string()), has);
                lookup.found.last_mut().into_iter().for_each(|it| it.offered.clone_from(&declared));
            }
        }
    }
}

/// Whether its arguments or its configuration give the workload this port, so that it may listen there without
/// declaring it. The port in another host's address does not count.
pub fn is_told_port(lookup: &Lookup, workload: &Workload, number: i32) -> bool {
    let arguments = workload.serving_containers().flat_map(|it| it.command.iter().chain(&it.args).flatten());
    let config_maps = workload.config_maps().into_iter();
    let config_maps =
        config_maps.filter_map(|(name, _)| lookup.snapshot.get(&lookup.local("ConfigMap", name)));
    let files =
        config_maps.filter_map(|it| it["data"].as_object()).flatten().filter_map(|(_, text)| text.as_str());
    let number = number.to_string();
    arguments.map(String::as_str).chain(files).any(|text| {
        text.match_indices(&number).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + number.len()..]);
            let host =
                before.strip_suffix(':').filter(|it| it.ends_with(|last: char| last.is_ascii_alphabetic()));
            !before.ends_with(|it: char| it.is_ascii_alphanumeric() || it == '.')
                && !after.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '.')
                && host.is_none_or(|it| it.ends_with("ort") || it.ends_with("localhost"))
        })
    })
}
