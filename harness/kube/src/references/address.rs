//! The names of Services in free text: arguments, variables and configuration files.

use std::fmt;

use serde_json::Value;

use super::lookup::{Has, Lookup};
use super::reference::{Need, Part};
use super::service;
use crate::object::Key;

/// A setting that ends in one of these holds a host, so a bare word in it may be a Service.
const HOST_WORDS: [&str; 10] =
    ["host", "hostname", "addr", "address", "server", "url", "uri", "endpoint", "broker", "upstream"];
const CREDENTIAL_WORDS: [&str; 5] = ["pass", "pwd", "secret", "token", "credential"];

/// A host that may be a Service of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address<'t> {
    pub service: &'t str,
    /// Unset for the namespace of whoever uses it.
    pub namespace: Option<&'t str>,
    pub port: Option<u16>,
    /// It has `.svc`, or it is a single word with a port in a URL. Nothing else reads like that.
    pub is_certain: bool,
}

/// In a form that is read back as the same address where it follows a digest.
impl fmt::Display for Address<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_certain { "//" } else { "@" }, self.service)?;
        if let Some(namespace) = self.namespace {
            write!(f, ".{namespace}{}", if self.is_certain { ".svc" } else { "" })?;
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// `setting` is the flag or the key under which the text stands.
pub fn addresses<'t>(setting: &str, text: &'t str) -> Vec<Address<'t>> {
    scan(setting, text, true)
}

/// A recording keeps these and nothing else of a variable's value, so a word counts only where no password
/// could stand: as the host of a URL, or under a name that says it is a host.
pub fn addresses_in_variable<'t>(name: &str, value: &'t str) -> Vec<Address<'t>> {
    let name = name.to_lowercase();
    let is_credential = name.ends_with("key") || CREDENTIAL_WORDS.iter().any(|word| name.contains(word));
    if is_credential { Vec::new() } else { scan(&name, value, false) }
}

/// With `port_suffices`, any `word:number` is taken for a host.
fn scan<'t>(setting: &str, text: &'t str, port_suffices: bool) -> Vec<Address<'t>> {
    let (mut found, is_recorded) = (Vec::new(), text.starts_with("redacted:"));
    for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut expects_host = line.len() == text.trim_end().len() && names_host(setting);
        for phrase in line.split_whitespace() {
            let last_at = phrase.rfind('@');
            let mut end = 0;
            while let Some(start) = phrase[end..].find(is_host_character).map(|at| end + at) {
                end = phrase[start..].find(|it| !is_host_character(it)).map_or(phrase.len(), |at| start + at);
                let (before, word, after) = (&phrase[..start], &phrase[start..end], &phrase[end..]);
                let port = after.strip_prefix(':').and_then(port);
                let is_label =
                    port.is_none() && after.trim_start_matches(['"', '\'']).starts_with([':', '=']);
                let is_url = is_recorded && before == "//" || before.ends_with("://");
                let is_value = expects_host && !is_label && !before.ends_with(['/', ':', '$', '{', '(', '@']);
                let is_host = is_url && !is_label
                    || is_recorded && before == "@"
                    || follows_user(before)
                    || is_value
                    || port_suffices && port.is_some();
                // A word that starts with a variable, or with a digest, is no name as it stands.
                let is_fragment =
                    before.ends_with([')', '}']) && !word.starts_with('.') || before.ends_with("redacted:");
                if !is_fragment && last_at.is_none_or(|at| at < start) {
                    found.extend(parse(word, port, is_url).filter(|it| it.is_certain || is_host));
                }
                if is_label {
                    expects_host = names_host(word);
                }
            }
        }
    }
    found
}

fn is_host_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "-._".contains(character)
}

/// As in `postgres://user:password@`.
fn follows_user(before: &str) -> bool {
    let user = before.strip_suffix('@').map(|rest| rest.rsplit_once("://"));
    user.flatten().is_some_and(|(_, user)| !user.contains(['?', '=', ';']))
}

fn names_host(setting: &str) -> bool {
    let setting = setting.to_lowercase();
    let forms = [Some(setting.as_str()), setting.strip_suffix('s'), setting.strip_suffix("es")];
    forms.into_iter().flatten().any(|form| HOST_WORDS.iter().any(|word| form.ends_with(word)))
}

/// An image's tag, such as `7.2` or `16-alpine`, is no port.
fn port(text: &str) -> Option<u16> {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && !".-".contains(it)).unwrap_or(text.len());
    text[..end].parse().ok()
}

fn parse(word: &str, port: Option<u16>, is_url: bool) -> Option<Address<'_>> {
    let labels: Vec<&str> = word.trim_matches('.').split('.').collect();
    let is_pod =
        |label: &str| label.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok());
    let (service, namespace, is_certain) = match (labels.iter().rposition(|it| *it == "svc"), &labels[..]) {
        (Some(at @ 2..), _) => (labels[at - 2], Some(labels[at - 1]), true),
        (Some(_), _) | (_, ["localhost"]) => return None,
        (_, [service]) => (*service, None, is_url && port.is_some() && !word.ends_with('.')),
        (_, [pod, service]) if is_pod(pod) => (*service, None, false),
        (_, [pod, service, namespace]) if is_pod(pod) => (*service, Some(*namespace), false),
        (_, [service, namespace]) => (*service, Some(*namespace), false),
        _ => return None,
    };
    let is_name = |name: &str| {
        name.starts_with(|it: char| it.is_ascii_lowercase())
            && !name.ends_with('-')
            && name.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-')
    };
    (is_name(service) && namespace.is_none_or(is_name)).then_some(Address {
        service,
        namespace,
        port,
        is_certain,
    })
}

pub(super) fn look_up(lookup: &mut Lookup, field: &str, addresses: Vec<Address>) {
    for address in addresses {
        let service =
            Key::new("", "Service", address.namespace.unwrap_or(&lookup.from.namespace), address.service);
        let need = match lookup.snapshot.get(&service) {
            _ if !address.is_certain => Need::Possible,
            Some(_) => Need::Function,
            None => Need::Likely,
        };
        match address.port {
            None => drop(lookup.object(field, need, service)),
            // The name of a headless Service leads straight to the pods, on whatever port they listen.
            Some(port) => {
                lookup.part(field, need, service, Part::Port(port.to_string()), |found| {
                    match found["spec"]["clusterIP"] == "None" {
                        true => Has::Yes,
                        false => service::has_port(found, &port.to_string()),
                    }
                })
            }
        }
    }
}

/// One that no running workload reads may be a dashboard, or a leftover.
pub(super) fn of_config_map(lookup: &mut Lookup, config_map: &Value) -> Option<()> {
    if lookup.snapshot.readers(lookup.from) > 0 {
        for (name, text) in config_map["data"].as_object()? {
            look_up(lookup, &format!("data[{name}]"), addresses(name, text.as_str()?));
        }
    }
    Some(())
}
