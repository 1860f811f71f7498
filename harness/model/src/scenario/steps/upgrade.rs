//! `disarm`, `serve` and `settle`: the steps that take a repository from one ref to another.

use std::collections::BTreeMap;

use serde_json::Value;
use upgauge_kube::object::Key;

use super::{Titled, canary};
use crate::plan::{
    Action, Artifact, Assumption, Commit, Files, FluxSetup, GIT_URL, Guard, Phase, Redirect, Serve, Settle,
    Topic,
};
use crate::problem::Read;
use crate::scenario::fields::{self, Fields};
use crate::scenario::reader::{Reader, all};
use crate::scenario::{files, grammar, manifest, placeholder, scalar, subject, time};
use crate::yaml::Node;
use crate::{Seconds, disarm};

/// For what no time scale shortens.
pub const MARGIN: Seconds = 180.0;
/// Four of Flux's default timeouts: a hook, a wait and a rollback may each take one, and a retry another.
const USUAL_LIMIT: Seconds = 1200.0;

/// A map that is written in place, or in the file that the node names.
fn map_or_file(r: &Reader, node: &Node) -> Read<Node> {
    match node.is_map() {
        true => Ok(node.clone()),
        false => Ok(placeholder::fill(r, &files::document(r, &node.place, &files::locate(r, node)?)?)),
    }
}

fn texts(r: &Reader, node: &Node) -> Read<Vec<String>> {
    all(r.list(node)?.iter().map(|item| scalar::text(r, item)))
}

/// As they are written, in production time.
fn objects(fields: &Fields, key: &str) -> Vec<Value> {
    let unscaled = Reader { scale: 1.0, ..fields.reader.clone() };
    fields.optional(key, |_, node| unscaled.several(node, manifest::objects)).unwrap_or_default().concat()
}

pub fn disarm(r: &Reader, node: &Node) -> Read<Titled> {
    let node = map_or_file(r, node)?;
    let fields = fields::of(r, &node, &grammar::DISARM)?;
    let redirects =
        fields.optional("redirects", |r, node| all(r.list(node)?.iter().map(|it| redirect(r, it))));
    let left_out = fields.optional("leaveOut", |r, node| {
        r.by_key(node, |_, list| all(r.list(list)?.iter().map(|object| key(r, object))))
    });
    let keys = |name| fields.optional(name, |r, node| all(r.list(node)?.iter().map(|object| key(r, object))));
    let variables = fields.optional("variables", |r, node| {
        r.by_key(node, |_, values| r.by_key(values, |_, value| scalar::verbatim(r, value)))
    });
    let notes = |(key, topic)| {
        let texts = fields.optional(key, texts).unwrap_or_default();
        texts.into_iter().map(move |text| Assumption { topic, text })
    };
    let guard = Guard {
        time_scale: r.scale,
        nowhere: format!("{GIT_URL}/missing"),
        redirects: redirects.unwrap_or_default(),
        left_out: left_out.unwrap_or_default(),
        absent: keys("absent").unwrap_or_default(),
        real: keys("real"),
        unattended: fields.optional("unattended", texts).unwrap_or_default(),
        undecrypted: fields.optional("undecrypted", texts).unwrap_or_default(),
        variables: variables.unwrap_or_default(),
        generated: fields.optional("generated", texts).unwrap_or_default(),
        secrets: objects(&fields, "secrets"),
        assumptions: [
            ("assumed", Topic::Assumed),
            ("disarmed", Topic::Disarmed),
            ("untested", Topic::Untested),
        ]
        .into_iter()
        .flat_map(notes)
        .collect(),
    };
    Ok(("disarm".to_owned(), Action::Guard(Box::new(guard))))
}

fn redirect(r: &Reader, node: &Node) -> Read<Redirect> {
    let fields = fields::of(r, node, &grammar::REDIRECT)?;
    let reference = fields.optional("ref", |r, node| r.map(node).and_then(|_| node.to_json()));
    let (from, url) = (fields.required("source", scalar::text), fields.required("url", scalar::text)?);
    let is_ours = url.starts_with("${url:") || !url.contains([':', '/']);
    match is_ours {
        true => Ok(Redirect { from: from?, url, reference }),
        false => Err(r.refuse(
            node,
            "a source can be sent only to upgauge's server",
            "use ${url:git} or ${url:origin}",
        )),
    }
}

fn key(r: &Reader, node: &Node) -> Read<Key> {
    let object = subject::selector(r, node)?;
    let name = object.name.ok_or_else(|| r.mismatch(node, "one object, with its name"))?;
    let (group, namespace) = (object.group.unwrap_or_default(), object.namespace.unwrap_or_default());
    Ok(Key { group, kind: object.kind, namespace, name })
}

/// What the earlier steps have served, so that a later one holds only what differs.
#[derive(Default)]
pub struct Served {
    repositories: BTreeMap<String, Files>,
    files: Files,
}

pub fn serve(r: &Reader, node: &Node, flux: &FluxSetup, served: &mut Served) -> Read<Titled> {
    let node = map_or_file(r, node)?;
    let fields = fields::of(r, &node, &grammar::SERVE)?;
    let flag = |key, default| fields.optional(key, scalar::boolean).unwrap_or(default);
    let entries = |key| fields.optional(key, Reader::map).unwrap_or_default().iter();
    let commits = all(entries("repositories").map(|(name, folder)| {
        let (repository, now) = (scalar::kubernetes_name(r, name)?, files::served(r, folder)?);
        let before = served.repositories.insert(repository.clone(), now.clone()).unwrap_or_default();
        Ok(commit(repository, &before, now))
    }));
    let artifacts = all(entries("charts").map(|(name, folder)| {
        let (namespace, name) = scalar::namespaced_name(r, name)?;
        Ok(Artifact { namespace, name, files: files::served(r, folder)? })
    }));
    let mut objects = objects(&fields, "manifests");
    let assumptions = objects.iter_mut().flat_map(|it| disarm::scale(r.scale, it, &Value::Null)).collect();
    let mut files = fields.optional("files", files::served).unwrap_or_default();
    files.retain(|path, content| served.files.get(path) != Some(content));
    served.files.extend(files.clone());
    let mut serve = Serve {
        changed: flag("changed", true),
        files,
        keep_versions: flag("keepVersions", false),
        version: fields.required("version", scalar::text)?,
        // A new revision of a repository that stays the same would set off releases that follow it.
        commits: commits?.into_iter().filter(|it| !it.write.is_empty() || !it.remove.is_empty()).collect(),
        artifacts: artifacts?,
        objects,
        assumptions,
    };
    if flag("canary", false) {
        canary::add(&mut serve, flux);
    }
    Ok((format!("serve {}", serve.version), Action::Serve(serve)))
}

fn commit(repository: String, before: &Files, mut write: Files) -> Commit {
    let gone = before.keys().filter(|path| !write.contains_key(*path));
    let remove = gone.map(|path| format!(":(literal){path}")).collect();
    write.retain(|path, content| before.get(path) != Some(content));
    Commit { repository, write, remove, tag: None }
}

pub fn settle(r: &Reader, node: &Node) -> Read<Titled> {
    let fields = node.is_map().then(|| fields::of(r, node, &grammar::SETTLE)).transpose()?;
    let name = scalar::word(r, fields.as_ref().map_or(Ok(node), |it| it.need("phase"))?, grammar::PHASES)?;
    let within = fields.as_ref().and_then(|it| it.optional("within", time::period));
    let kill = fields.as_ref().and_then(|it| it.optional("killController", scalar::boolean)).unwrap_or(false);
    let (title, phase) = match name {
        "upgrade" => ("wait until the upgrade has converged", Phase::Upgrade { kill }),
        _ if kill => return Err(r.refuse(node, format!("`killController` does not go with `{name}`"), "")),
        "install" => ("wait until the install has settled", Phase::Install),
        _ => ("force a second render", Phase::SecondRender),
    };
    let patience = within.unwrap_or(USUAL_LIMIT / r.scale) + MARGIN;
    Ok((title.to_owned(), Action::Settle(Settle { phase, patience })))
}
