//! What the planner is asked for.

use std::path::PathBuf;

use upgauge_cluster::ClusterKind;
use upgauge_kube::duration;
use upgauge_model::plan::ORIGIN_URL;
use upgauge_model::{Seconds, yaml};
use upgauge_tools::{Program, Toolbox};
use upgauge_upgrade::repository::{MERGE_BASE, WORKTREE};
use upgauge_upgrade::{Faults, Options, Request, Subject};

use super::Arguments;
use crate::console;
use crate::failure::Failure;

const CDI_CRD: &str = include_str!("../../../../../fixtures/cdi/manifests/crd.yaml");
const CDI_IMPORTER: &str = include_str!("../../../../../fixtures/cdi/manifests/importer.yaml");
const CDI_BACK_OFF: Seconds = 10.0;

impl Arguments {
    pub fn options(&self) -> Options {
        Options {
            name: self.name.clone(),
            rollback: self.rollback,
            no_fresh_install: self.no_fresh_install,
            nodes: self.nodes,
            fail_on_warning: self.fail_on_warning,
            offline: self.offline,
            loopback_only: !upgauge_tools::Environment::of_process().is_ok_and(|it| it.registries),
            mirrors: self.mirror.clone(),
            auto_stubs: self.auto_stubs,
            changed: self.changed,
            real: self.real.clone(),
            places: !self.dry_run,
            ..Options::default()
        }
    }

    /// With `--repo` elsewhere, a file may be named from there, as the chart is.
    pub fn value_files(&self) -> Vec<PathBuf> {
        let locate = |path: &PathBuf| Some(self.repo.join(path)).filter(|it| !path.exists() && it.exists());
        self.values.iter().map(|path| locate(path).unwrap_or(path.clone())).collect()
    }

    pub async fn request(&self) -> Result<Request, Failure> {
        let environment = &self.execution.environment;
        let toolbox = Toolbox::new(environment.tool_options())?;
        let subject = match (&self.path, &self.chart) {
            _ if environment.cluster == ClusterKind::Local && !self.real.is_empty() => {
                return Err(Failure::input(
                    "--real needs --cluster kind, since the local cluster runs no containers",
                ));
            }
            (Some(dir), _) => {
                let flux = toolbox.ensure(Program::Flux, &console::note).await?.path;
                Subject::Path { dir: dir.clone(), only: self.only.clone(), flux }
            }
            (None, chart) => {
                let (chart, values) = (chart.clone().unwrap_or_default(), self.value_files());
                let namespace = self.namespace.clone().unwrap_or("default".to_owned());
                Subject::Chart { dir: chart, values, namespace }
            }
        };
        let time_scale = self.time_scale.unwrap_or(1.0);
        let manifests = |text: &str| {
            let text = text.replace("${delay:10s}", &duration::format(CDI_BACK_OFF / time_scale));
            debug_assert!(!text.replace(ORIGIN_URL, "").contains("${"), "the importer has a new placeholder");
            yaml::documents(&text).expect("the fake CDI's manifests are YAML")
        };
        Ok(Request {
            repo: self.repo.clone(),
            subject,
            from: self.from.clone().unwrap_or(MERGE_BASE.to_owned()),
            to: self.to.clone().unwrap_or(WORKTREE.to_owned()),
            time_scale,
            stubs: self.stubs.clone(),
            sources: self.source.clone(),
            cache: Some(upgauge_tools::cache_dir()?.join("sources")),
            canary: !self.no_canary,
            second_render: !self.no_second_render,
            faults: Faults {
                stuck_imports: self.stuck_imports.then(|| (manifests(CDI_CRD), manifests(CDI_IMPORTER))),
                slow_source: self.slow_source,
                kill_controller: self.kill_controller,
            },
        })
    }
}
