//! A machine with an empty cache, and only the programs that a test puts on its PATH.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use upgauge_tools::{Environment, Error, Options, Program, Tool, Toolbox};

pub struct Machine {
    pub root: TempDir,
    progress: Mutex<Vec<String>>,
}

impl Machine {
    pub fn new() -> Self {
        Self { root: TempDir::new().unwrap(), progress: Mutex::default() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// A conda client that runs `first`, and then installs programs that state `version`.
    pub fn conda(&self, first: &str, version: &str) {
        let install = format!(
            r#"echo "$*" >>"$0.calls"
            {first}
            while [ "$1" != --prefix ]; do shift; done
            mkdir -p "$2/bin"
            for name in etcd flux kube-apiserver kube-controller-manager kube-scheduler helm; do
                printf '#!/bin/sh\necho version {version}\n' >"$2/bin/$name"
            done"#
        );
        self.script("micromamba", &install);
    }

    pub fn conda_calls(&self) -> Vec<String> {
        fs::read_to_string(self.path("micromamba.calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// A flux whose release has all controllers at `tag`.
    pub fn flux(&self, tag: &str) -> Options {
        let export = format!(
            "for c in source kustomize helm; do echo \"  image: ghcr.io/fluxcd/$c-controller:{tag}\"; done"
        );
        let flux = self.script(
            "flux",
            &format!("if [ \"$1\" = install ]; then {export}; else echo flux version 2.7.0; fi"),
        );
        Options { paths: [(Program::Flux, flux)].into(), ..Options::default() }
    }

    /// A Go whose binary is the list of the sources that it was given.
    pub fn go(&self) {
        self.script("go", r#"sources=$3; while [ "$1" != -o ]; do shift; done; ls "$sources" >"$2""#);
    }

    /// Registries are on only with a mirror, so that no test can reach a public one.
    pub fn toolbox(&self, options: &Options) -> Result<Toolbox, Error> {
        let environment = Environment {
            cache_dir: self.path("cache"),
            registries: options.registry_mirror.is_some(),
            search_path: self.root.path().into(),
        };
        Toolbox::with_environment(options.clone(), environment)
    }

    pub async fn ensure(&self, options: &Options, program: Program) -> Result<Tool, Error> {
        self.toolbox(options)?
            .ensure(program, &|line| self.progress.lock().unwrap().push(line.to_owned()))
            .await
    }

    /// The message of an error that must be blamed on the machine, and must leave nothing in the cache.
    pub async fn failure(&self, options: &Options, program: Program) -> String {
        let error = self.ensure(options, program).await.unwrap_err();
        assert!(!error.is_invalid_input(), "{error}");
        assert_eq!(self.entries(), [""; 0]);
        error.to_string()
    }

    /// How many progress lines hold `text`.
    pub fn said(&self, text: &str) -> usize {
        let lines = self.progress.lock().unwrap();
        assert!(lines.iter().all(|line| !line.contains('\n')), "{lines:?}");
        lines.iter().filter(|line| line.contains(text)).count()
    }

    /// The cache's entries, whole or partial.
    pub fn entries(&self) -> Vec<String> {
        let found = fs::read_dir(self.path("cache/tools")).into_iter().flatten();
        found
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .filter(|name| !name.ends_with(".lock") && name != "facts" && name != "conda-index")
            .collect()
    }
}

pub async fn until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in:\n{message}");
    }
}
