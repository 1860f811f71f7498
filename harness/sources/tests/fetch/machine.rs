//! A user's home folder and cache, and charts to publish.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use upgauge_model::archive;
use upgauge_model::plan::{Content, Files};
use upgauge_sources::{Fetcher, Settings};
use upgauge_tools::{Options, Program, Toolbox};

pub const PASSWORD: &str = "hunter2";

pub struct Machine {
    home: TempDir,
    pub settings: Settings,
}

pub fn tool(program: Program) -> PathBuf {
    let install = async { Toolbox::new(Options::default())?.ensure(program, &|_| {}).await };
    tokio::runtime::Runtime::new().unwrap().block_on(install).unwrap().path
}

pub fn files(entries: &[(&str, &str)]) -> Files {
    entries.iter().map(|(path, text)| ((*path).to_owned(), Content(text.as_bytes().to_vec()))).collect()
}

pub fn chart(version: &str) -> Vec<u8> {
    let metadata = format!("apiVersion: v2\nname: web\nversion: {version}\n");
    archive::pack(&files(&[("Chart.yaml", &metadata)]), "web/").unwrap()
}

impl Machine {
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        let variables = [("HOME", home.path().to_str().unwrap()), ("GIT_CONFIG_NOSYSTEM", "1")];
        let variables = BTreeMap::from(variables.map(|(name, value)| (name.to_owned(), value.to_owned())));
        Self {
            settings: Settings { loopback_only: true, variables: Some(variables), ..Settings::default() },
            home,
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.settings.variables.as_mut().unwrap().insert(name.to_owned(), value.to_owned());
    }

    /// In the home folder, as its user. No argument may hold a space.
    #[track_caller]
    pub fn run(&self, program: impl AsRef<std::ffi::OsStr>, line: &str) -> String {
        let mut command = Command::new(program);
        command
            .args(line.split(' '))
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap());
        let output = command.envs(self.settings.variables.iter().flatten()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Each is a new run.
    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(self.path("cache"), self.settings.clone(), Arc::default())
    }

    pub fn offline(&self) -> Fetcher {
        Fetcher::new(self.path("cache"), Settings { offline: true, ..self.settings.clone() }, Arc::default())
    }

    #[track_caller]
    pub fn assert_cache_has_no_password(&self) {
        let cached = archive::read_folder(&self.path("cache")).unwrap();
        assert!(!cached.is_empty());
        for (path, content) in cached {
            assert!(
                !path.contains(PASSWORD) && !String::from_utf8_lossy(&content.0).contains(PASSWORD),
                "{path}"
            );
        }
    }
}
