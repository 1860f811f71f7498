//! The script of the GitLab job, in a clone that lacks the target branch as a merge request's does.

use std::path::Path;
use std::process::Command;

use crate::runner::document;
use crate::support::{BINARY, Output, Workspace, repository};

fn pipeline(change: &str) -> Output {
    let workspace = Workspace::new();
    workspace.commit("team/fleet.git", &repository(crate::CASE).join("old"), "v1");
    let job = document("ci/gitlab/upgauge.yml");
    let lines = job["upgauge"]["script"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    let script = format!(
        "git init -q fork; cd fork; git remote add origin ../visitor/fleet.git
         git fetch -q ../team/fleet.git main; git checkout -q FETCH_HEAD
         {change}; git add .; git -c user.name=test -c user.email=test@example.invalid commit -qm change
         {}",
        Vec::from_iter(lines).join("\n")
    );
    // The job links a folder into the cache, so it gets a cache of its own.
    let tools = upgauge_tools::cache_dir().unwrap().join("tools");
    std::fs::create_dir_all(&tools).and_then(|()| std::fs::create_dir(workspace.path("cache"))).unwrap();
    std::os::unix::fs::symlink(tools, workspace.path("cache/tools")).unwrap();
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-ec", &script]).current_dir(workspace.path("")).env("UPGAUGE_CACHE", workspace.path("cache"));
    bash.env("CI_REPOSITORY_URL", workspace.path("visitor/fleet.git")).envs([
        ("CI_MERGE_REQUEST_PROJECT_PATH", "team/fleet"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
        ("CI_PROJECT_PATH", "visitor/fleet"),
        ("GITHUB_BASE_REF", ""),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("PATH", &path),
    ]);
    Output::of(&mut bash)
}

#[test]
fn the_job_passes_a_change_that_flux_ignores_and_keeps_any_other_exit_code() {
    pipeline("echo Words >README.md").exits(0).says("Flux would change nothing");
    pipeline("rm -r chart").exits(2).says("no chart");
}
