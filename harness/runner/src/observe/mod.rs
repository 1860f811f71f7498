//! The tasks that feed the recorder.

mod audit;
mod clocks;
mod controllers;
mod metrics;
mod reach;
mod starvation;
mod watches;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_cluster::Cluster;
use upgauge_model::plan::CasePlan;

pub use self::controllers::is_helm_controller;
pub use self::metrics::parse as parse_metrics;
use self::reach::Reach;
pub use self::starvation::thread_time;
pub use self::watches::is_watched;
use crate::live::Controllers;
use crate::recorder::Recorder;
use crate::steps::Error;

/// For the last scrape, and the last lines of the logs.
const FINISH_DEADLINE: Duration = Duration::from_secs(3);

/// Tells an observer to read its source one last time.
#[derive(Clone)]
struct Finish(watch::Receiver<bool>);

impl Finish {
    async fn asked(mut self) {
        let _ = self.0.wait_for(|finish| *finish).await;
    }

    /// Waits for this long at most.
    async fn is_asked_within(&self, time: Duration) -> bool {
        tokio::time::timeout(time, self.clone().asked()).await.is_ok()
    }
}

#[derive(Default)]
pub struct Observers {
    finish: watch::Sender<bool>,
    tasks: JoinSet<()>,
}

impl Observers {
    pub async fn start(
        &mut self,
        cluster: &Arc<Cluster>,
        recorder: &Arc<Recorder>,
        plan: &CasePlan,
    ) -> Result<(), Error> {
        let finish = Finish(self.finish.subscribe());
        self.tasks.spawn(watches::start(cluster.client(), recorder, plan, finish.clone()).await?);
        self.tasks.spawn(controllers::observe(Reach::Own(cluster.clone()), recorder.clone(), finish.clone()));
        self.tasks.spawn(audit::observe(cluster.audit_log(), recorder.clone(), finish.clone()));
        self.tasks.spawn(starvation::observe(recorder.clone(), finish.clone()));
        self.tasks.spawn(clocks::observe(recorder.clone(), finish));
        Ok(())
    }

    /// For a cluster that is not upgauge's own. The caller watches its objects.
    pub fn start_live(&mut self, live: Controllers, recorder: &Arc<Recorder>) {
        let finish = Finish(self.finish.subscribe());
        self.tasks.spawn(controllers::observe(Reach::Live(Box::new(live)), recorder.clone(), finish.clone()));
        self.tasks.spawn(clocks::observe(recorder.clone(), finish));
    }

    /// Returns when no observer holds the cluster any more.
    pub async fn finish(mut self) {
        self.finish.send_replace(true);
        let _ =
            tokio::time::timeout(FINISH_DEADLINE, async { while self.tasks.join_next().await.is_some() {} })
                .await;
        self.tasks.shutdown().await;
    }
}
