//! What a user decides: the cases that the release gate requires, and the failures and findings that are waived.

mod findings;
mod required;
mod waivers;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use self::findings::read_finding_waivers;
pub use self::findings::{FindingWaiver, finding_waivers};
pub use self::required::requirements;
pub use self::waivers::{Waiver, waivers};

/// A case by name, on any cluster and with any parameters but for those in `terms`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CasePattern {
    pub scenario: String,
    pub case: String,
    /// The key `cluster` is the cluster, and any other is a parameter.
    pub terms: BTreeMap<String, String>,
}

impl CasePattern {
    pub fn matches(
        &self,
        scenario: &str,
        case: &str,
        cluster: &str,
        parameters: &BTreeMap<String, String>,
    ) -> bool {
        let holds = |(key, value): (&String, &String)| match key.as_str() {
            "cluster" => value == cluster,
            _ => parameters.get(key) == Some(value),
        };
        self.scenario == scenario && self.case == case && self.terms.iter().all(holds)
    }
}

impl fmt::Display for CasePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.scenario, self.case)?;
        self.terms.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))
    }
}
