//! The steps of every upgrade, in the shape that the default checks expect.

use serde_json::{Value, json};
use upgauge_kube::duration;
use upgauge_model::Seconds;
use upgauge_model::check::defaults::{CONVERGED, FRESH_INSTALL, ROLLBACK, SECOND_RENDER, SETTLED, UPGRADE};
use upgauge_model::plan::{Assumption, Topic};

use super::folder::Folder;
use super::refs::{self, tidy};
use super::{flux_change, timing};
use crate::draft::Draft;
use crate::error::Error;
use crate::objects;
use crate::request::{Options, Request};

/// In measured time.
const SOAK: Seconds = 5.0;
const IMPORTS_ARE_STUCK: &str = "has(self.status) && (!has(self.spec.source) || !has(self.spec.source.http) \
    || self.status.conditions.exists(c, c.type == 'Running' && has(c.reason) && c.reason == 'Error'))";

/// Puts the files that the steps name into the folder.
pub fn write(
    folder: &mut Folder,
    request: &Request,
    options: &Options,
    draft: Draft,
    assumptions: &[Assumption],
) -> Result<Vec<Value>, Error> {
    let faults = &request.faults;
    let within = duration::format(timing::limit(request, &draft)?);
    let settle = |phase: &str| json!({"phase": phase, "within": within});
    // A value that only the new ref keeps in a Secret may stand in the open in the old one.
    let secrets = draft.rendered().filter(|object| object["kind"] == "Secret");
    let listed = |topic| Vec::from_iter(assumptions.iter().filter(|it| it.topic == topic).map(|it| &it.text));
    let known = json!({
        "secrets": folder.add_objects("from", "secrets", secrets),
        "assumed": listed(Topic::Assumed),
        "disarmed": listed(Topic::Disarmed),
        "untested": listed(Topic::Untested),
    });
    let stubs = folder.add_objects("", "stubs", objects::inert_crds().iter().chain(&draft.prerequisites));
    let (mut forth, mut back, mut crds) = (Vec::new(), Vec::new(), Value::Null);
    if let Some(new) = &draft.new_flux {
        crds = folder.add_objects("to", "flux-crds", &new.crds);
        forth.push(json!({"deploy": {"flux": flux_change(&draft.flux, &new.setup)}}));
        back.push(json!({"deploy": {"flux": flux_change(&new.setup, &draft.flux)}}));
    }
    let apply_crds = Vec::from_iter((!crds.is_null()).then(|| json!({"apply": crds})));
    let [old, new] = draft.refs;

    let [serve_old, serve_new] = refs::add_served(folder, old.serve, new.serve, request.canary);
    let disarm_old = json!({"disarm": refs::add_disarming(folder, "from", &old.disarm, known)});
    let disarm_new = json!({"disarm": refs::add_disarming(folder, "to", &new.disarm, json!({}))});

    let mut steps = vec![disarm_old.clone(), json!({"apply": stubs}), json!({"serve": serve_old})];
    // The importer comes after the install, which leaves a disk as old disks are: Ready, whatever became of it.
    if let Some((_, importer)) = &faults.stuck_imports {
        let stuck = json!({"object": "DataVolume.cdi.kubevirt.io", "until": {"cel": IMPORTS_ARE_STUCK}});
        steps.extend([
            json!({"settle": settle("install")}),
            json!({"apply": {"create": folder.add_objects("", "fake-cdi", importer), "wait": true}}),
            json!({"wait": stuck, "deadline": "1s", "title": "wait until imports are stuck"}),
        ]);
    }
    steps.push(json!({"settle": settle("install"), "as": SETTLED}));
    for delay in faults.slow_source.filter(|delay| *delay > 0.0).map(duration::format).iter() {
        steps.extend(["git", "charts"].map(|kind| json!({"fault": {kind: "*", "delay": delay}})));
    }
    let mut converge = settle("upgrade");
    converge["killController"] = faults.kill_controller.then_some(true).into();
    steps.push(disarm_new.clone());
    steps.extend(starting(UPGRADE, [forth, apply_crds.clone(), vec![json!({"serve": serve_new})]].concat()));
    steps.extend([
        json!({"settle": tidy(converge), "as": CONVERGED}),
        json!({"soak": duration::format(SOAK * request.time_scale), "title": "watch whether it stays quiet"}),
    ]);
    // Both of the later steps change the cluster, and a forced upgrade may even mend what the first one left out.
    if !options.no_fresh_install {
        let serve = vec![json!({"serve": serve_new}), json!({"settle": settle("install")})];
        let install = [vec![disarm_new, json!({"apply": stubs})], apply_crds, serve].concat();
        steps.push(json!({"freshInstall": install, "as": FRESH_INSTALL}));
    }
    if request.second_render {
        steps.push(json!({"settle": settle("second-render"), "as": SECOND_RENDER}));
    }
    if options.rollback {
        steps.push(disarm_old);
        steps.extend(starting(ROLLBACK, [back, vec![json!({"serve": serve_old})]].concat()));
        steps.push(json!({"settle": settle("upgrade"), "title": "wait until the old ref is back"}));
    }
    Ok(steps)
}

fn starting(moment: &str, mut steps: Vec<Value>) -> Vec<Value> {
    steps[0]["as"] = moment.into();
    steps
}
