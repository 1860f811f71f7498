//! Puts the plan of one case together from the parts of its scenario and its platform.

use super::cases::{BUILT_IN, Case};
use super::fields::{self, Fields};
use super::platform::Platform;
use super::reader::{Reader, all};
use super::steps::Planner;
use super::{checks, files, flux, grammar, images, moments, placeholder, scalar};
use crate::Seconds;
use crate::check::{CaseSpec, Check};
use crate::plan::{Action, CasePlan, Step};
use crate::policy::{FindingWaiver, read_finding_waivers};
use crate::problem::{Read, suggest};
use crate::yaml::{Kind, Node};

const RECORD_DEADLINE: Seconds = 300.0;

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

        let waivers =
            filled("waivers").filter(|node| !node.is_null()).map(|node| waivers(r, &node)).transpose();

        let mut images = Vec::new();
        top.get("images").map(|node| images::read(r, node, &mut images));
        let nodes =
            filled("nodes").filter(|node| !node.is_null()).map(|node| scalar::integer(r, &node, 1..=100));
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
        let steps = with_record_steps(r, top.need("checks")?, steps?, &checks)?;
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
                fail_on_warning: top.optional("failOnWarning", scalar::boolean).unwrap_or(false),
                waivers: waivers?.unwrap_or_default(),
                ..CaseSpec::default()
            },
            flux: setup,
            images,
            components: platform.and_then(|platform| platform.component(&deployed)).into_iter().collect(),
            needs_upstream: needs.contains(&"upstream"),
            needs_local: needs.contains(&"local"),
            nodes: nodes.transpose()?,
            steps,
        })
    }
}

/// Adds what default checks need recorded at the edges of their windows, once however many of them need it.
fn with_record_steps(r: &Reader, node: &Node, mut steps: Vec<Step>, checks: &[Check]) -> Read<Vec<Step>> {
    let mut wanted = Vec::new();
    for check in checks {
        let Some(definition) = r.workspace.library.definition(&check.rule) else { continue };
        let step_at = |moment: &Option<String>| steps.iter().position(|step| step.moment == *moment);
        // A wait's moment is its end, and what is recorded before the wait would be out of date by then.
        let starts = |index: &usize| !matches!(steps[*index].action, Action::Wait { .. });
        let end = match check.window.until {
            Some(_) => step_at(&check.window.until).filter(starts),
            None => Some(steps.len()),
        };
        if definition.record_at_end.is_some() && end.is_none() {
            let cause = format!("`until` of `{}` must be a moment at which a step starts", check.name);
            return Err(r.refuse(node, cause, "what it compares is recorded just before that step"));
        }
        let edges =
            [step_at(&check.window.since).zip(definition.record_before), end.zip(definition.record_at_end)];
        for edge in edges.into_iter().flatten() {
            if !wanted.contains(&edge) {
                wanted.push(edge);
            }
        }
    }
    wanted.sort_by_key(|(index, _)| *index);
    for (index, record) in wanted.into_iter().rev() {
        let (title, action) = (record.title.to_owned(), record.action.clone());
        steps.insert(index, Step { title, moment: None, deadline: RECORD_DEADLINE, action });
    }
    Ok(steps)
}

/// A file is read as `upgrade --waivers` reads it, with no placeholders.
pub(super) fn waivers(r: &Reader, node: &Node) -> Read<Vec<FindingWaiver>> {
    let lists = match node.text() {
        Some(_) => files::documents(r, &node.place, &files::locate(r, node)?)?,
        None => [node.clone()].into(),
    };
    let checks = Vec::from_iter(r.workspace.library.checks.iter().map(|check| check.name));
    read_finding_waivers(&r.workspace.log, &lists, &checks)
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
    let only_warns = |check: &Check| {
        check.warn || r.workspace.library.definition(&check.rule).is_some_and(|it| it.fails_when.is_none())
    };
    let mut fails = Vec::new();
    for node in list.one_or_more() {
        let (Ok(name), Some(checks)) = (scalar::text(r, node), checks) else { continue };
        match checks.iter().find(|check| check.name == name) {
            None => {
                let hint = suggest(&name, checks.iter().map(|check| check.name.as_str()));
                r.refuse(node, format!("this case has no check `{name}`"), hint);
            }
            Some(check) if only_warns(check) => {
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
