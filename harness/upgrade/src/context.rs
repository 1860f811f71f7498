//! What planning reads from, and what it has to tell.

use upgauge_model::missing::{self, Missing};
use upgauge_model::plan::{Assumption, Topic};

use crate::error::Error;
use crate::migrate::Migration;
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
}

impl Context {
    pub fn assume(&mut self, text: String) {
        self.notes.push(Assumption { topic: Topic::Assumed, text });
    }

    /// What only the new ref lacks may be the very fault that is looked for, so that does not stop the run.
    pub fn require(&mut self, [old, new]: [Vec<Missing>; 2]) -> Result<(), Error> {
        if !old.is_empty() || new.iter().any(Missing::is_source) {
            return Err(Error::Missing(missing::distinct([old, new].concat())));
        }
        for missing in missing::distinct(new) {
            self.assume(format!("the new ref needs {missing}; if your cluster has it, give it with --stubs"));
        }
        Ok(())
    }
}
