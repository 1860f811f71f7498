//! Chooses the Kustomizations and HelmReleases that run, and finds only the charts which that takes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::plan::{Assumption, Files, Topic};

use super::change::Change;
use super::graph::{Extent, Graph};
use super::tree::KustomizationTree;
use super::{names, needs, own};
use crate::context::Context;
use crate::error::Error;
use crate::template::Helm;

#[derive(Default)]
pub struct Selection {
    /// Unset for all.
    kept: Option<BTreeSet<Key>>,
    /// What would be kept, and cannot be installed here.
    pub absent: BTreeSet<Key>,
    /// The flags that leave the rest out.
    pub flags: String,
}

impl Selection {
    pub fn keeps(&self, unit: &Key) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(unit)) && !self.absent.contains(unit)
    }
}

pub fn choose(
    context: &mut Context,
    trees: &mut [KustomizationTree; 2],
    only: &[String],
) -> Result<Selection, Error> {
    let changed = context.options.changed;
    let flags = [(!only.is_empty()).then_some("--only"), changed.then_some("--changed")];
    let mut selection = Selection {
        flags: Vec::from_iter(flags.into_iter().flatten()).join(" and "),
        ..Selection::default()
    };
    let mut charts = Charts { helm: None, renders_all: changed || context.options.auto_stubs };
    let mut loads_all = selection.flags.is_empty();
    // A chart in a repository can differ though no manifest does.
    let is_in_git = |tree: &KustomizationTree, it: &Value| {
        tree.sources_of(it).iter().any(|source| matches!(source.kind.as_str(), "GitRepository" | "Bucket"))
    };
    charts.load(context, trees, |tree, it| {
        loads_all || own::may_install_flux(it) || changed && is_in_git(tree, it)
    })?;
    let mut change = Change::default();
    loop {
        if !selection.flags.is_empty() {
            let graph = Graph::of(trees);
            change = if changed { Change::between(trees, &graph) } else { change };
            selection.kept = Some(narrow(trees, &graph, only, changed.then_some(&change)));
        }
        if charts.load(context, trees, |_, it| selection.keeps(&Key::of(it)))? {
            continue;
        }
        // Only rendering every chart tells which of them brings what is lacking, or uses what has changed.
        let missing = Vec::from_iter(trees.iter().flat_map(|tree| needs::missing(context, tree, &selection)));
        let lacks = missing.iter().any(|it| !it.is_source());
        if !missing.is_empty() && !charts.renders_all {
            charts.renders_all = true;
            charts.render(context, trees)?;
        } else if (lacks || change.reaches_charts) && !loads_all {
            loads_all = true;
            charts.load(context, trees, |_, _| true)?;
        } else {
            break;
        }
    }
    if changed {
        selection.absent = set_aside(context, trees, &selection, &change);
    }
    Ok(selection)
}

fn narrow(
    trees: &[KustomizationTree; 2],
    graph: &Graph,
    only: &[String],
    change: Option<&Change>,
) -> BTreeSet<Key> {
    let root = (trees[0].kustomizations[0].key(), Extent::Own);
    let all = trees.iter().flat_map(|tree| &tree.kustomizations);
    let named =
        all.filter(|it| only.iter().any(|name| it.is_called(name))).map(|it| (it.key(), Extent::Whole));
    let named = graph.closure(named.chain([root.clone()]).collect(), true);
    let Some(change) = change else { return named };
    let wanted =
        change.with_dependants(graph).into_iter().filter(|(key, _)| only.is_empty() || named.contains(key));
    graph.closure(wanted.chain([root]).collect(), false)
}

/// Lists and returns what the old ref cannot install here. If the change touches it, the run cannot pass.
fn set_aside(
    context: &mut Context,
    trees: &[KustomizationTree; 2],
    selection: &Selection,
    change: &Change,
) -> BTreeSet<Key> {
    let old = &trees[0];
    let mut reasons: BTreeMap<Key, String> = BTreeMap::new();
    for manifest in old.kustomizations[1..].iter().map(|it| &it.manifest).chain(old.active_releases()) {
        let key = Key::of(manifest);
        let is_refused =
            old.releases.get(&key).and_then(|it| it.rendered.as_ref()).is_some_and(|it| it.is_err());
        let reason = match (old.missing_sources(manifest).first(), old.fault(manifest)) {
            _ if !selection.keeps(&key) => continue,
            (Some(missing), _) => format!("it lacks the {missing}"),
            (_, Some(culprit)) => old.faults[&culprit].to_string(),
            // A chart that looks things up may install though it does not render, so one that matters is tried.
            _ if is_refused && !change.touched.contains_key(&key) => {
                "Helm cannot render its chart".to_owned()
            }
            _ => continue,
        };
        reasons.insert(key, reason);
    }
    for (key, reason) in &reasons {
        let (topic, though) = match change.touched.contains_key(key) {
            true => (Topic::Untested, ", though the change touches it"),
            false => (Topic::Assumed, ""),
        };
        context
            .notes
            .push(Assumption { topic, text: format!("{key} is left out and not tested{though}: {reason}") });
    }
    // What a Kustomization without its source would define is unknown, and others may depend on it.
    let hides_units = reasons.keys().any(|key| key.kind == "Kustomization");
    let awaited = old.objects().filter(|_| hides_units).flat_map(names::depended_on);
    reasons
        .into_keys()
        .chain(awaited.filter(|key| trees.iter().all(|tree| tree.get(key).is_none())))
        .collect()
}

struct Charts {
    helm: Option<Helm>,
    /// Otherwise only a chart that may install Flux is rendered.
    renders_all: bool,
}

impl Charts {
    /// Returns whether any was new. A release that either ref wants is loaded in both, so that they compare.
    fn load(
        &mut self,
        context: &mut Context,
        trees: &mut [KustomizationTree; 2],
        is_wanted: impl Fn(&KustomizationTree, &Value) -> bool,
    ) -> Result<bool, Error> {
        let wanted = trees.iter().flat_map(|tree| tree.active_releases().filter(|it| is_wanted(tree, it)));
        let wanted: BTreeSet<Key> = wanted.map(Key::of).collect();
        let any = trees.each_mut().map(|tree| tree.load(context, &wanted)).contains(&true);
        if any {
            self.render(context, trees)?;
        }
        Ok(any)
    }

    fn render(&mut self, context: &Context, trees: &mut [KustomizationTree; 2]) -> Result<(), Error> {
        let is_wanted = |chart: &Files| self.renders_all || own::chart_may_install_flux(chart);
        let mut charts =
            trees.iter().flat_map(|tree| tree.releases.values()).filter_map(|it| it.chart.as_ref());
        if !charts.any(is_wanted) {
            return Ok(());
        }
        self.helm = self.helm.take().or_else(|| Helm::find(&context.options.host));
        let Some(helm) = &mut self.helm else { return Ok(()) };
        trees.iter_mut().try_for_each(|tree| tree.render_charts(context, helm, is_wanted))
    }
}
