//! Picks the few series that matter out of a helm-controller's metrics page.
//!
//! A page has 1.5 MB at 1,000 releases, nearly all of it histogram buckets, so no general parser is used.

use std::collections::BTreeMap;

use upgauge_model::recording::{Reconciles, Scrape};

/// A scrape with every release's totals, or nothing if the workers have not started yet.
pub fn parse(page: &str) -> Option<Scrape> {
    let mut scrape = Scrape::default();
    let mut reconciles: BTreeMap<String, Reconciles> = BTreeMap::new();
    for line in page.lines() {
        let Some((name, rest)) = line.split_once('{').filter(|(name, _)| !name.ends_with("_bucket")) else {
            continue;
        };
        let Some((labels, Ok(value))) =
            rest.rsplit_once("} ").map(|(labels, value)| (labels, value.parse::<f64>()))
        else {
            continue;
        };
        let is_ours = || label(labels, "controller") == Some("helmrelease");
        let release = || Some(format!("{}/{}", label(labels, "namespace")?, label(labels, "name")?));
        match name {
            "controller_runtime_active_workers" if is_ours() => scrape.active_workers = value as u32,
            "controller_runtime_max_concurrent_reconciles" if is_ours() => scrape.max_workers = value as u32,
            // There is one series for each priority.
            "workqueue_depth" if is_ours() => scrape.queue_depth += value as u32,
            "gotk_reconcile_duration_seconds_sum" => reconciles.entry(release()?).or_default().sum = value,
            "gotk_reconcile_duration_seconds_count" => {
                reconciles.entry(release()?).or_default().count = value as u64
            }
            _ => {}
        }
    }
    (scrape.max_workers > 0).then_some(Scrape { reconciles, ..scrape })
}

/// The labels that are read here are Kubernetes names, which need no escapes.
fn label<'a>(labels: &'a str, name: &str) -> Option<&'a str> {
    labels.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix("=\"")?.strip_suffix('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gauges_and_totals_are_read_and_priorities_are_summed() {
        let page = r#"# HELP workqueue_depth Current depth {of} it
controller_runtime_active_workers{controller="helmrelease"} 2
controller_runtime_active_workers{controller="other"} 9
controller_runtime_max_concurrent_reconciles{controller="helmrelease"} 5
gotk_reconcile_duration_seconds_bucket{kind="HelmRelease",name="a",namespace="t",le="+Inf"} 3
gotk_reconcile_duration_seconds_sum{kind="HelmRelease",name="a",namespace="t"} 1.025e+01
gotk_reconcile_duration_seconds_count{kind="HelmRelease",name="a",namespace="t"} 3
workqueue_depth{controller="helmrelease",name="helmrelease",priority="0"} 1
workqueue_depth{controller="helmrelease",name="helmrelease",priority="-100"} 3
"#;
        let scrape = parse(page).unwrap();
        assert_eq!((scrape.active_workers, scrape.max_workers, scrape.queue_depth), (2, 5, 4));
        assert_eq!(scrape.reconciles, BTreeMap::from([("t/a".into(), Reconciles { count: 3, sum: 10.25 })]));
        assert_eq!(parse("go_goroutines 12\n"), None);
    }
}
