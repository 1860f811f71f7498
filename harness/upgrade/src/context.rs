//! What planning reads from, and what it has to tell.

use std::collections::BTreeSet;

use upgauge_model::plan::{Assumption, Topic};

use crate::error::Error;
use crate::migrate::Migration;
use crate::missing::{self, Missing, What};
use crate::places::Places;
use crate::remotes::Remotes;
use crate::repository::Repository;
use crate::request::Options;
use crate::stubs::Stubs;

pub struct Context {
    pub options: Options,
    pub repository: Repository,
    pub remotes: Remotes,
    pub stubs: Stubs,
    pub migration: Migration,
    pub notes: Vec<Assumption>,
    /// The fake CDI runs.
    pub has_importer: bool,
    pub places: Places,
}

impl Context {
    pub fn assume(&mut self, text: String) {
        self.notes.push(Assumption { topic: Topic::Assumed, text });
    }

    /// What only the new ref lacks may be the very fault that is looked for, so that does not stop the run.
    pub fn require(&mut self, [mut old, mut new]: [Vec<Missing>; 2]) -> Result<(), Error> {
        if self.options.auto_stubs {
            let lacked: BTreeSet<What> =
                old.iter().filter(|it| !it.is_source()).map(|it| it.what.subject()).collect();
            let take = |list: &mut Vec<Missing>| {
                Vec::from_iter(list.extract_if(.., |it| lacked.contains(&it.what.subject())))
            };
            let stubbed = missing::distinct([take(&mut old), take(&mut new)].concat());
            self.stubs.objects.extend(missing::stubs(&stubbed));
            stubbed.iter().for_each(|it| self.assume(format!("a placeholder stands for {it}")));
        }
        if !old.is_empty() || new.iter().any(Missing::is_source) {
            return Err(Error::Missing(missing::distinct([old, new].concat())));
        }
        for missing in missing::distinct(new) {
            self.assume(format!("the new ref needs {missing}; if your cluster has it, give it with --stubs"));
        }
        Ok(())
    }
}
