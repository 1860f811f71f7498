//! `simulate` and `fault`: how the world around Flux behaves, and what goes wrong in it.

use upgauge_kube::duration;
use upgauge_kube::selector::Selector;

use super::Titled;
use crate::Seconds;
use crate::plan::{Action, Fault, PodBehaviour, Response, Simulation, SourceKind};
use crate::problem::Read;
use crate::scenario::fields::{self, Fields};
use crate::scenario::reader::Reader;
use crate::scenario::{grammar, scalar, subject, time};
use crate::yaml::Node;

const JOB_LABEL: &str = "batch.kubernetes.io/job-name";

pub fn simulation(r: &Reader, node: &Node) -> Read<Titled> {
    let fields = fields::of_one(r, node, grammar::SIMULATIONS)?;
    let after = || fields.optional("after", time::delay).unwrap_or(0.0);
    let pods = |pods: Read<Selector>, behaviour: Read<PodBehaviour>| {
        let existing = fields.optional("existing", scalar::boolean).unwrap_or(false);
        let (pods, behaviour) = (pods?, behaviour?);
        Ok((format!("{pods}: {}", describe(r, behaviour)), Simulation::Pods { pods, behaviour, existing }))
    };
    let (title, simulation) = match fields.lead()? {
        ("pods", node) => pods(subject::of_kind(r, node, "", "Pod"), behaviour(&fields))?,
        ("jobs", node) => {
            let after = after();
            let behaviour =
                fields.required("outcome", |r, node| match scalar::word(r, node, grammar::JOB_OUTCOMES)? {
                    "succeed" => Ok(PodBehaviour::SucceedAfter(after)),
                    "fail" => Ok(PodBehaviour::FailAfter(after)),
                    _ => {
                        fields.forbid("after", "hang");
                        Ok(PodBehaviour::ReadyAfter(0.0))
                    }
                });
            pods(pods_of_jobs(r, node), behaviour)?
        }
        ("object", node) => {
            let status = fields.required("status", |r, node| r.map(node).and_then(|_| node.to_json()));
            let (after, objects) = (after(), subject::selector(r, node)?);
            (format!("the status of {objects}"), Simulation::Status { objects, status: status?, after })
        }
        ("certificates", node) => {
            scalar::word(r, node, &["issue"])?;
            ("cert-manager".to_owned(), Simulation::Certificates)
        }
        ("webhook", node) => {
            let (namespace, service) = scalar::namespaced_name(r, node)?;
            (format!("the webhook {namespace}/{service}"), Simulation::Webhook { namespace, service })
        }
        (_, node) => {
            let (response, path) = (response(&fields), scalar::text(r, node)?);
            if !path.starts_with(['/', '*']) {
                return Err(r.mismatch(node, "a path that starts with `/`"));
            }
            (format!("the origin at {path}"), Simulation::Origin { path, response })
        }
    };
    Ok((format!("simulate {title}"), Action::Simulate(simulation)))
}

fn behaviour(fields: &Fields) -> Read<PodBehaviour> {
    let r = fields.reader;
    match fields.choice()? {
        ("readyAfter", node) => time::delay(r, node).map(PodBehaviour::ReadyAfter),
        ("failAfter", node) => time::delay(r, node).map(PodBehaviour::FailAfter),
        (_, node) => {
            Ok(if scalar::boolean(r, node)? { PodBehaviour::Crash } else { PodBehaviour::ReadyAfter(0.0) })
        }
    }
}

fn describe(r: &Reader, behaviour: PodBehaviour) -> String {
    let after =
        |what: &str, seconds: Seconds| format!("{what} after {}", duration::format(seconds * r.scale));
    match behaviour {
        PodBehaviour::ReadyAfter(0.0) => "keeps running".to_owned(),
        PodBehaviour::ReadyAfter(seconds) => after("ready", seconds),
        PodBehaviour::Crash => "crashes".to_owned(),
        PodBehaviour::FailAfter(seconds) => after("fails", seconds),
        PodBehaviour::SucceedAfter(seconds) => after("succeeds", seconds),
    }
}

/// Labels are compared exactly, so a pattern can go only by the pods' names.
fn pods_of_jobs(r: &Reader, node: &Node) -> Read<Selector> {
    let Selector { namespace, name, mut labels, .. } = subject::of_kind(r, node, "batch", "Job")?;
    let name = name.filter(|name| name.contains(|c| c != '*'));
    if name.is_none() && labels.is_empty() {
        let hint = "give a part of the Jobs' name, or labels of their pods";
        return Err(r.refuse(node, "this would select pods that belong to no Job", hint));
    }
    labels.extend(name.clone().filter(|name| !name.contains('*')).map(|name| (JOB_LABEL.to_owned(), name)));
    Ok(Selector { namespace, name: name.map(|name| format!("{name}-*")), labels, ..Selector::all("", "Pod") })
}

fn response(fields: &Fields) -> Response {
    if fields.optional("hang", scalar::boolean) == Some(true) {
        fields.forbid("status", "hang");
        fields.forbid("delay", "hang");
        return Response::Hang;
    }
    Response::Answer {
        status: fields
            .optional("status", |r, node| scalar::integer(r, node, 200..=599))
            .map(|status| status as u16),
        delay: fields.optional("delay", time::delay).unwrap_or(0.0),
    }
}

pub fn fault(r: &Reader, node: &Node) -> Read<Titled> {
    if !node.is_map() {
        return match node.key() {
            "undo" => Ok(("undo every fault".to_owned(), Action::Fault(Fault::Undo))),
            _ => Err(r.mismatch(node, "`undo` or a fault such as {kill: helm-controller}")),
        };
    }
    let fields = fields::of_one(r, node, grammar::FAULTS)?;
    let (key, target) = fields.lead()?;
    let controller = || subject::of_kind(r, target, "apps", "Deployment");
    let source = |kind| {
        let keys = ["delay", "status", "hang"];
        if keys.iter().all(|key| fields.get(key).is_none()) {
            fields.lacks(&keys, "a fault of a source needs `delay`, `status` or `hang`".to_owned());
        }
        Ok(Fault::Source { kind, response: response(&fields), name: scalar::text(r, target)? })
    };
    let fault = match key {
        "kill" => Fault::Kill(controller()?),
        "stop" => Fault::Stop(controller()?),
        "pause" => Fault::Pause(controller()?),
        "charts" => source(SourceKind::Charts)?,
        _ => source(SourceKind::Git)?,
    };
    Ok((format!("fault: {key} {}", target.spelling()?), Action::Fault(fault)))
}
