//! The steps of every upgrade, in the shape that the default checks expect.

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_kube::flux::SHARD_LABEL;
use upgauge_kube::selector::Selector;
use upgauge_model::Seconds;
use upgauge_model::check::{CaseSpec, Subject as Selection, defaults};
use upgauge_model::plan::{
    Action, Artifact, CasePlan, Content, Fault, FluxSetup, Phase, Response, Serve, Settle, SourceKind, Step,
};
use upgauge_model::predicate::Predicate;

use crate::repository::Snapshot;
use crate::{Draft, Error, Request, Subject, objects, scale, single};

const CANARY_NAMESPACE: &str = "upgauge-canary";
/// For a step that only writes, and for what no time scale shortens.
const MARGIN: Seconds = 180.0;
/// A hook, a wait and a rollback may each take a whole timeout, and a retry takes another.
const TIMEOUTS: f64 = 4.0;
const SHORTEST_BUDGET: Seconds = 2.0;
const SOAK: Seconds = 5.0;

pub fn plan(request: &Request, draft: &Draft, [from, to]: [&Snapshot; 2]) -> Result<CasePlan, Error> {
    let (time_scale, faults) = (request.time_scale, &request.faults);
    let rendered = || draft.sides.iter().flat_map(|side| &side.rendered);
    let longest = scale::longest_timeout(time_scale, rendered())?;
    let largest = defaults::LONGEST_WAIT / SHORTEST_BUDGET;
    if time_scale > largest {
        return Err(Error::Input(format!(
            "--time-scale {time_scale} takes the budget of workers-available under 2s; the largest scale that works is {largest}"
        )));
    }
    let delay = faults.slow_source.unwrap_or_default() / time_scale;
    let waits = rendered().filter(|object| object["spec"]["dependsOn"].is_array()).count() as f64 / 2.0;
    let patience =
        (TIMEOUTS * longest + waits * draft.flux.requeue_dependency) / time_scale + 2.0 * delay + MARGIN;
    let step = |title: &str, action| Step { title: title.to_owned(), moment: None, deadline: MARGIN, action };
    let named = |moment: &str, step: Step| Step { moment: Some(moment.to_owned()), ..step };
    let settle = |title: &str, phase| Step {
        deadline: patience + MARGIN,
        ..step(title, Action::Settle(Settle { phase, patience }))
    };
    let [mut old, new] = draft.sides.each_ref().map(|side| scaled(side.serve.clone(), time_scale));
    let changed = new.changed;
    if request.canary {
        add_canaries(&mut old, &draft.flux);
    }

    let prerequisites = [objects::inert_crds(), draft.prerequisites.clone()].concat();
    let mut steps = vec![
        step("guard the cluster", Action::Guard(Box::new(draft.guard.clone()))),
        step("apply stubs", Action::Create { objects: prerequisites, wait: false }),
        step(&format!("install {}", from.name), Action::Serve(old)),
    ];
    // The importer comes after the install, which leaves a disk as old disks are: Ready, whatever became of it.
    if let Some((_, importer)) = &faults.stuck_imports {
        let subject =
            Selection { objects: Selector::all("cdi.kubevirt.io", "DataVolume"), ..Selection::default() };
        let cel = "has(self.status) && (!has(self.spec.source) || !has(self.spec.source.http) \
            || self.status.conditions.exists(c, c.type == 'Running' && has(c.reason) && c.reason == 'Error'))";
        let until = Predicate { cel: Some(cel.to_owned()), ..Predicate::default() };
        steps.extend([
            settle("wait until it is installed", Phase::Install),
            step("start the fake CDI", Action::Create { objects: importer.clone(), wait: true }),
            Step {
                deadline: 30.0,
                ..step("wait until imports are stuck", Action::Wait { subject, until, count: 1 })
            },
        ]);
    }
    steps.push(named(
        defaults::SETTLED,
        settle(&format!("wait until {} has settled", from.name), Phase::Install),
    ));
    steps.push(step("record CRDs", Action::RecordCrds));
    for kind in [SourceKind::Git, SourceKind::Charts].into_iter().filter(|_| delay > 0.0) {
        let fault =
            Fault::Source { kind, name: "*".to_owned(), response: Response::Answer { status: None, delay } };
        steps.push(step("slow the sources down", Action::Fault(fault)));
    }
    let kill = faults.kill_controller && changed;
    steps.extend([
        named(defaults::UPGRADE, step(&format!("move to {}", to.name), Action::Serve(new))),
        named(
            defaults::CONVERGED,
            settle(&format!("wait until {} has converged", to.name), Phase::Upgrade { kill }),
        ),
        step("watch whether it stays quiet", Action::Soak(SOAK)),
        step("record CRDs", Action::RecordCrds),
    ]);
    let second_render = request.second_render && changed;
    if second_render {
        steps.push(named(defaults::SECOND_RENDER, settle("force a second render", Phase::SecondRender)));
    }

    let (flag, dir) = match &request.subject {
        Subject::Chart { dir, .. } => ("chart", dir),
        Subject::Path { dir, .. } => ("path", dir),
    };
    let parameters = [
        (flag, Some(dir.clone())),
        ("from", Some(from.name.clone())),
        ("fromCommit", from.commit.clone()),
        ("to", Some(to.name.clone())),
        ("toCommit", to.commit.clone()),
        ("stuckImports", faults.stuck_imports.as_ref().map(|_| "true".to_owned())),
        ("slowSource", faults.slow_source.map(duration::format)),
        ("killController", kill.then(|| "true".to_owned())),
    ];
    let spec = CaseSpec {
        scenario: "upgrade".to_owned(),
        case: "default".to_owned(),
        description: format!("The upgrade of {dir} from {} to {}.", from.name, to.name),
        parameters: parameters
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)))
            .collect(),
        time_scale,
        checks: defaults::checks(defaults::Options { canary: request.canary, second_render }),
        ..CaseSpec::default()
    };
    let flux = FluxSetup {
        sealed: true,
        requeue_dependency: draft.flux.requeue_dependency / time_scale,
        ..draft.flux.clone()
    };
    Ok(CasePlan { spec, flux, needs_local: flag == "path", steps, ..CasePlan::default() })
}

fn scaled(mut serve: Serve, time_scale: f64) -> Serve {
    serve.objects.iter_mut().for_each(|object| drop(scale::apply(time_scale, object, &Value::Null)));
    serve
}

/// One release of one ConfigMap for each helm-controller.
fn add_canaries(serve: &mut Serve, flux: &FluxSetup) {
    // A controller that impersonates a service account needs that account to have rights.
    let rights = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"namespace": CANARY_NAMESPACE, "name": "canary"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "Group", "name": format!("system:serviceaccounts:{CANARY_NAMESPACE}")}],
    });
    let files = [
        ("Chart.yaml", "apiVersion: v2\nname: canary\nversion: 1.0.0\n"),
        (
            "templates/canary.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
        ),
    ];
    let mut objects = vec![rights];
    for shard in flux.shards.iter().map(|shard| Some(&shard.name)).chain([None]) {
        let name = shard.map_or("canary".to_owned(), |shard| format!("canary-{shard}"));
        let mut release = single::release(CANARY_NAMESPACE, &name);
        release["metadata"]["labels"][defaults::CANARY_LABEL] = "true".into();
        shard.into_iter().for_each(|shard| release["metadata"]["labels"][SHARD_LABEL] = json!(shard));
        objects.push(release);
        let files = files
            .iter()
            .map(|(path, text)| ((*path).to_owned(), Content(text.as_bytes().to_vec())))
            .collect();
        serve.artifacts.push(Artifact { namespace: CANARY_NAMESPACE.to_owned(), name, files });
    }
    serve.objects.splice(..0, objects);
}
