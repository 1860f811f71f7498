//! Puts the plan of one case together from the parts of its scenario and its platform.

use super::cases::{BUILT_IN, Case};
use super::fields::{self, Fields};
use super::platform::Platform;
use super::reader::all;
use super::steps::Planner;
use super::{checks, flux, grammar, images, moments, placeholder, scalar};
use crate::Seconds;
use crate::check::defaults::DefaultCheck;
use crate::check::{CaseSpec, Check, Rule};
use crate::plan::{Action, CasePlan, Step};
use crate::problem::{Read, suggest};
use crate::yaml::{Kind, Node};

const CRD_DEADLINE: Seconds = 300.0;

impl Case<'_> {
    pub fn plan(&self, top: &Fields, scenario: &str, description: &str) -> Read<CasePlan> {
        let r = &self.reader;
        let filled = |key| top.get(key).map(|node| placeholder::fill(r, node));
        // Values are filled in where they are used, because only there are `${i}` and `${version}` set.
        let rest = self.entry.entries().iter().filter(|(key, _)| !matches!(key.key(), "with" | "matrix"));
        let entry = Node { place: self.entry.place.clone(), kind: Kind::Map(rest.cloned().collect()) };
        let entry = placeholder::fill(r, &entry);
        let entry = fields::of(r, &entry, &grammar::CASE)?;

        let mut setup = flux::defaults(r);
        let platform = filled("platform")
            .filter(|node| !node.is_null())
            .map(|node| Platform::read(r, &node, &mut setup));
        filled("flux").map(|node| flux::merge(r, &node, &mut setup));
        let mut planner = Planner::new(
            platform.as_ref().map(|read| read.as_ref().map_err(|refused| *refused)),
            setup.clone(),
        );
        let steps = top.need("steps").and_then(|node| planner.steps(r, node));
        let Planner { mut names, deployed, .. } = planner;
        let moments = top.get("moments").map(|node| moments::read(r, node, &mut names)).transpose();
        let checks = top.need("checks").and_then(|node| match checks::read(r, node, &names)? {
            checks if checks.is_empty() => {
                Err(r.refuse(node, format!("the case `{}` has no checks", self.name), ""))
            }
            checks => Ok(checks),
        });
        let (fails, because) = expectation(&entry, checks.as_deref().ok());

        let mut images = Vec::new();
        top.get("images").map(|node| images::read(r, node, &mut images));
        let shared_needs = filled("needs");
        let needs = shared_needs.iter().chain(entry.get("needs")).flat_map(Node::one_or_more);
        let needs = all(needs.map(|need| scalar::word(r, need, grammar::NEEDS)))?;
        let platform = platform.transpose()?;
        if let Some(platform) = &platform {
            images.extend(platform.images(r, &deployed)?);
        }
        let declared = r.bindings.iter().filter(|(name, _)| !BUILT_IN.contains(&name.as_str()));
        let parameters = declared.map(|(name, binding)| Ok((name.clone(), binding.value.spelling()?)));
        let (moments, checks) = (moments?.unwrap_or_default(), checks?);
        let steps = with_crd_steps(steps?, &checks);
        Ok(CasePlan {
            spec: CaseSpec {
                scenario: scenario.to_owned(),
                case: self.name.clone(),
                description: entry
                    .optional("description", scalar::prose)
                    .unwrap_or_else(|| description.to_owned()),
                parameters: parameters.collect::<Read<_>>()?,
                time_scale: r.scale,
                moments,
                checks,
                fails,
                because,
            },
            flux: setup,
            images,
            components: platform.and_then(|platform| platform.component(&deployed)).into_iter().collect(),
            needs_upstream: needs.contains(&"upstream"),
            needs_local: needs.contains(&"local"),
            steps,
        })
    }
}

/// `crds-match` needs the charts' CRDs at the end and, to know what was broken already, before its window.
fn with_crd_steps(mut steps: Vec<Step>, checks: &[Check]) -> Vec<Step> {
    let is_crds =
        |check: &&Check| matches!(&check.rule, Rule::Default(rule) if rule.check == DefaultCheck::CrdsMatch);
    let Some(check) = checks.iter().find(is_crds) else { return steps };
    let title = "record the charts' CRDs".to_owned();
    let record = Step { title, moment: None, deadline: CRD_DEADLINE, action: Action::RecordCrds };
    if let Some(index) = steps.iter().position(|step| step.moment == check.window.since) {
        steps.insert(index, record.clone());
    }
    steps.push(record);
    steps
}

/// `fails` and `because`. The names are compared with the case's checks if those could be read.
fn expectation(entry: &Fields, checks: Option<&[Check]>) -> (Vec<String>, Option<String>) {
    let r = entry.reader;
    let Some(list) = entry.get("fails") else {
        if let Some(node) = entry.get("because").filter(|_| entry.node.get("fails").is_none()) {
            r.refuse(node, "`because` belongs to a control", "list the checks that must fail under `fails`");
        }
        return (Vec::new(), None);
    };
    let mut fails = Vec::new();
    for node in list.one_or_more() {
        let (Ok(name), Some(checks)) = (scalar::text(r, node), checks) else { continue };
        match checks.iter().find(|check| check.name == name) {
            None => {
                let hint = suggest(&name, checks.iter().map(|check| check.name.as_str()));
                r.refuse(node, format!("this case has no check `{name}`"), hint);
            }
            Some(check)
                if check.warn || matches!(&check.rule, Rule::Default(rule) if !rule.check.can_fail()) =>
            {
                r.refuse(node, format!("the check `{name}` only warns, so it cannot fail"), "");
            }
            Some(_) if fails.contains(&name) => {
                r.refuse(node, format!("`{name}` is listed twice"), "");
            }
            Some(_) => fails.push(name),
        }
    }
    if list.one_or_more().is_empty() {
        return (fails, None);
    }
    if entry.get("because").is_none() {
        entry.lacks(&["because"], "a control needs `because`: text that its failure must contain".to_owned());
    }
    (fails, entry.optional("because", scalar::text))
}
