//! A git repository to plan from.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use upgauge_model::plan::{Action, Guard, Serve};
use upgauge_tools::{Options, Program, Toolbox};
use upgauge_upgrade::missing::Missing;
use upgauge_upgrade::{Error, Faults, Request, Subject, Upgrade, plan};

pub struct Repo(TempDir);

impl Repo {
    pub fn new() -> Self {
        let repo = Self(tempfile::tempdir().unwrap());
        repo.write("README.md", "One.").git("init --quiet --initial-branch=main");
        repo
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join("repo").join(relative)
    }

    pub fn write(&self, path: &str, content: &str) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn chart(&self, dir: &str, name: &str, version: &str) -> &Self {
        self.write(
            &format!("{dir}/Chart.yaml"),
            &format!("apiVersion: v2\nname: {name}\nversion: {version}\n"),
        )
    }

    pub fn git(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
        let output = git.current_dir(self.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn tag(&self, tag: &str) -> &Self {
        for line in ["add --all", "commit --quiet --allow-empty --message=next", &format!("tag {tag}")] {
            self.git(line);
        }
        self
    }

    pub fn of_chart(&self) -> Request {
        self.request(Subject::Chart { dir: "chart".into(), values: Vec::new(), namespace: "apps".into() })
    }

    pub fn of_path(&self, only: &[&str]) -> Request {
        let install = async { Toolbox::new(Options::default())?.ensure(Program::Flux, &|_| {}).await };
        let flux = tokio::runtime::Runtime::new().unwrap().block_on(install).unwrap().path;
        self.request(Subject::Path {
            dir: "cluster".into(),
            only: only.iter().map(|it| (*it).into()).collect(),
            flux,
        })
    }

    fn request(&self, subject: Subject) -> Request {
        Request {
            repo: self.path(""),
            subject,
            from: "v1.0.0".into(),
            to: "WORKTREE".into(),
            time_scale: 1.0,
            stubs: Vec::new(),
            sources: Vec::new(),
            cache: None,
            canary: false,
            second_render: true,
            faults: Faults::default(),
        }
    }
}

pub fn sides(upgrade: &Upgrade) -> Vec<&Serve> {
    let steps = upgrade.plan.steps.iter();
    steps
        .filter_map(|step| if let Action::Serve(serve) = &step.action { Some(serve) } else { None })
        .collect()
}

pub fn guard(upgrade: &Upgrade) -> &Guard {
    let Action::Guard(guard) = &upgrade.plan.steps[0].action else { panic!("the guard must come first") };
    guard
}

pub fn changed(request: &Request) -> bool {
    sides(&plan(request).unwrap())[1].changed
}

pub fn missing(request: &Request) -> Vec<Missing> {
    match plan(request).map(drop) {
        Err(Error::Missing(missing)) => missing,
        other => panic!("nothing is missing: {other:?}"),
    }
}

pub fn refusal(request: &Request) -> String {
    match plan(request).map(drop) {
        Err(Error::Input(why)) => why,
        other => panic!("it is not refused: {other:?}"),
    }
}

#[track_caller]
pub fn assert_says(upgrade: &Upgrade, text: &str) {
    assert!(upgrade.assumptions.iter().any(|it| it.text.contains(text)), "{:#?}", upgrade.assumptions);
}
