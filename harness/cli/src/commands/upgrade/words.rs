//! The command that runs one case again.

use std::path::{Path, PathBuf};

use upgauge_kube::{address, duration};
use upgauge_upgrade::{Snapshot, is_url};

use super::Arguments;

impl Arguments {
    /// What follows `upgauge` to run the same upgrade from any folder, wherever the refs have moved to.
    pub fn words(&self, refs: [&Snapshot; 2]) -> Vec<String> {
        let is_published = self.chart.as_deref().is_some_and(is_url);
        let mut pairs = Vec::from_iter((!is_published).then(|| ("--repo", absolute(&self.repo))));
        pairs.extend(self.config.iter().map(|path| ("--config", absolute(path))));
        pairs.extend(self.path.clone().map(|dir| ("--path", dir)));
        pairs.extend(self.only.iter().map(|name| ("--only", name.clone())));
        pairs.extend(
            self.chart
                .iter()
                .map(|it| ("--chart", if is_published { address::public(it) } else { it.clone() })),
        );
        pairs.extend(self.namespace.clone().map(|name| ("--namespace", name)));
        pairs.extend(self.value_files().iter().map(|path| ("--values", absolute(path))));
        pairs.extend(
            ["--from", "--to"].into_iter().zip(refs.map(|it| it.commit.clone().unwrap_or(it.name.clone()))),
        );
        pairs.extend(self.time_scale.map(|scale| ("--time-scale", scale.to_string())));
        pairs.extend(self.stubs.iter().map(|path| ("--stubs", absolute(path))));
        pairs.extend(self.waivers.iter().map(|path| ("--waivers", absolute(path))));
        let source = |(url, path): &(String, PathBuf)| format!("{}={}", address::public(url), absolute(path));
        pairs.extend(self.source.iter().map(|it| ("--source", source(it))));
        let mirror =
            |(from, to): &(String, String)| format!("{}={}", address::public(from), address::public(to));
        pairs.extend(self.mirror.iter().map(|it| ("--mirror", mirror(it))));
        pairs.extend(self.real.iter().map(|name| ("--real", name.clone())));
        pairs.extend(self.name.clone().map(|name| ("--name", name)));
        pairs.extend(self.slow_source.map(|delay| ("--slow-source", duration::format(delay))));
        pairs.extend(self.nodes.map(|nodes| ("--nodes", nodes.to_string())));
        let switches = [
            ("--no-config", self.config.is_none()),
            ("--offline", self.offline),
            ("--auto-stubs", self.auto_stubs),
            ("--changed", self.changed),
            ("--no-fresh-install", self.no_fresh_install),
            ("--rollback", self.rollback),
            ("--fail-on-warning", self.fail_on_warning),
            ("--no-canary", self.no_canary),
            ("--no-second-render", self.no_second_render),
            ("--stuck-imports", self.stuck_imports),
            ("--kill-controller", self.kill_controller),
        ];
        let switches = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
        let pairs = pairs.into_iter().flat_map(|(flag, value)| [flag.to_owned(), value]);
        std::iter::once("upgrade".to_owned()).chain(pairs).chain(switches).collect()
    }
}

pub fn absolute(path: &Path) -> String {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or(path.to_owned())
        .display()
        .to_string()
}
