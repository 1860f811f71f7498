//! The tasks that feed the recorder.

mod aggregated;
mod audit;
mod clocks;
mod controllers;
mod finish;
mod helm_controller;
pub mod kinds;
mod metrics;
mod reach;
pub mod remote;
pub mod request;
pub mod starvation;
mod watches;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use upgauge_cluster::Cluster;
use upgauge_model::plan::CasePlan;

use self::finish::Finish;
pub use self::helm_controller::is_helm_controller;
pub use self::kinds::is_watched;
use self::reach::Reach;
use self::remote::Controllers;
pub use self::starvation::thread_time;
use crate::recorder::Recorder;

/// For the last scrape, and the last lines of the logs.
const FINISH_DEADLINE: Duration = Duration::from_secs(3);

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
    ) -> Result<(), upgauge_api::Error> {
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
