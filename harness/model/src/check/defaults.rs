//! The run that the default checks expect, and the first ten of them. `upgauge_check::default_checks` has all.
//!
//! They expect a run of this shape. A moment that never comes makes the checks that use it
//! inconclusive.
//!
//! 1. The old version is deployed, which records an `Event::Deployed`.
//! 2. [`SETTLED`]: every source, Kustomization and HelmRelease is Ready and its workloads have rolled out,
//!    or waiting for that was given up. What is broken now counts as already broken.
//! 3. An `Action::RecordCrds`, so that a CRD that was out of date already is known as such.
//! 4. [`UPGRADE`], and then the new version is deployed, which records a second `Event::Deployed`. Each
//!    source that serves it must be asked to reconcile with `reconcile.fluxcd.io/requestedAt`, because the
//!    answer to that request is how its revision is known to be the target. A HelmRelease whose `valuesFrom`
//!    changed has not converged until it has been reconciled again, so it must be asked too.
//! 5. With a canary: one healthy release for each helm-controller, labelled [`CANARY_LABEL`], is asked to
//!    reconcile again and again. Only `workers-available` looks at those releases.
//! 6. [`CONVERGED`]: everything is at the new revision and has rolled out, or the deadline has passed. The
//!    step completes either way. An attempt that is still running when the recording ends leaves
//!    `workers-available` undecided, so the deadline should outlast the releases' timeouts.
//! 7. A soak of a few seconds, and another `Action::RecordCrds`. Nothing but a canary may be touched.
//! 8. With a second render: [`SECOND_RENDER`], and then every HelmRelease that is Ready and not suspended
//!    is forced to upgrade. The recording ends once each has handled that request.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Check, Rule, Window};
use crate::Seconds;

pub const SETTLED: &str = "settled";
pub const UPGRADE: &str = "upgrade";
pub const CONVERGED: &str = "converged";
pub const FRESH_INSTALL: &str = "fresh-install";
pub const ROLLBACK: &str = "rollback";
pub const SECOND_RENDER: &str = "second-render";

/// A HelmRelease that has this label, with any value, is upgauge's own.
pub const CANARY_LABEL: &str = "upgauge.invalid/canary";

/// How long a release may wait behind held workers, in production time.
pub const LONGEST_WAIT: Seconds = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DefaultCheck {
    ValidRun,
    Converged,
    NoHiddenFailure,
    StateSurvives,
    WorkersAvailable,
    GreenMeansWorking,
    CrdsMatch,
    OneTransition,
    QuietAfterwards,
    SecondRender,
}

/// In the order of [`DefaultCheck::ALL`].
pub const NAMES: &[&str] = &[
    "valid-run",
    "converged",
    "no-hidden-failure",
    "state-survives",
    "workers-available",
    "green-means-working",
    "crds-match",
    "one-transition",
    "quiet-afterwards",
    "second-render",
];

impl DefaultCheck {
    pub const ALL: [Self; 10] = [
        Self::ValidRun,
        Self::Converged,
        Self::NoHiddenFailure,
        Self::StateSurvives,
        Self::WorkersAvailable,
        Self::GreenMeansWorking,
        Self::CrdsMatch,
        Self::OneTransition,
        Self::QuietAfterwards,
        Self::SecondRender,
    ];

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// The others can only warn, or leave the run inconclusive.
    pub fn can_fail(self) -> bool {
        !matches!(self, Self::ValidRun | Self::OneTransition)
    }
}

impl fmt::Display for DefaultCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DefaultRule {
    pub check: DefaultCheck,
    /// `workers-available` relies on canary releases, and is inconclusive if none was asked to reconcile.
    #[serde(default)]
    pub canary: bool,
}

impl DefaultRule {
    /// What is done to the cluster for this check's sake. The check's message ends with it.
    pub fn touches_cluster(&self) -> Option<&'static str> {
        match self.check {
            DefaultCheck::WorkersAvailable if self.canary => Some("adds a canary release"),
            DefaultCheck::SecondRender => Some("forces an upgrade of every release"),
            _ => None,
        }
    }
}

/// The parts that touch the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub canary: bool,
    /// Without it, there is no `second-render` check.
    pub second_render: bool,
}

/// The checks for a run that has the shape given above. The time scale is taken from the case when judging.
pub fn checks(options: Options) -> Vec<Check> {
    let end = options.second_render.then_some(SECOND_RENDER);
    let wanted = |check: &DefaultCheck| options.second_render || *check != DefaultCheck::SecondRender;
    let check = |check: DefaultCheck| {
        let (since, until) = match check {
            DefaultCheck::ValidRun => (SETTLED, end),
            DefaultCheck::QuietAfterwards => (CONVERGED, end),
            DefaultCheck::SecondRender => (SECOND_RENDER, None),
            _ => (UPGRADE, end),
        };
        let canary = options.canary && check == DefaultCheck::WorkersAvailable;
        Check {
            name: check.name().to_owned(),
            warn: false,
            window: Window { since: Some(since.to_owned()), until: until.map(str::to_owned) },
            rule: Rule::Default(DefaultRule { check, canary }),
        }
    };
    DefaultCheck::ALL.into_iter().filter(wanted).map(check).collect()
}
