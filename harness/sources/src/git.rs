//! Bare clones, made by the user's own git, which knows their credentials, proxies and `insteadOf` rules.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use upgauge_kube::address;
use upgauge_model::archive;
use upgauge_tools::http::SILENCE_LIMIT;

use crate::error::Error;
use crate::fetcher::Fetcher;
use crate::{http, reach};

/// As a pattern, `HEAD` may be absent, as it is where the default branch was never pushed.
const REFS: [&str; 3] =
    ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD*:refs/upgauge/head*"];

/// Nothing for a path on this machine.
fn host(url: &str) -> Result<Option<String>, Error> {
    let url = match url.split_once(':') {
        _ if url.starts_with('/') || url.starts_with("file://") => return Ok(None),
        Some((host, path)) if !path.starts_with("//") => format!("ssh://{host}/{path}"),
        _ => url.to_owned(),
    };
    Ok(Some(http::parse(&url)?.host_str().unwrap_or_default().to_owned()))
}

impl Fetcher {
    /// The clone's folder, with every branch and tag. `also` is a commit or a full ref, which need be on none of them.
    pub fn git(&self, url: &str, also: Option<&str>) -> Result<PathBuf, Error> {
        let mirrored = self.settings.mirrored(url);
        // Only the user may name a folder of this machine, and no manifest.
        if mirrored.is_none() && host(url)?.is_none() {
            return Err(Error::Invalid("a git URL starts with https://, http:// or ssh://".to_owned()));
        }
        let url = mirrored.as_deref().unwrap_or(url);
        let dir = self.cache.folder("git")?.join(&archive::digest(address::normal(url).as_bytes())[..24]);
        let has = |name: &str| {
            let commit = format!("{name}^{{commit}}");
            dir.exists() && self.run(&dir, &["rev-parse", "--verify", "--end-of-options", &commit]).is_ok()
        };
        let is_commit = |name: &&str| name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if also.filter(is_commit).is_some_and(has) {
            return Ok(dir);
        }
        if self.settings.offline {
            let filled = self.run(&dir, &["for-each-ref", "--count=1"]).is_ok_and(|refs| !refs.is_empty());
            return if filled && also.is_none_or(has) { Ok(dir) } else { Err(Error::Offline) };
        }
        self.clones.get(url, || self.update(&dir, url, &REFS))?;
        let is_covered = |name: &&str| name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        if let Some(name) = also.filter(|name| !(is_covered(name) || is_commit(name) && has(name))) {
            let local =
                if is_commit(&name) { format!("refs/upgauge/commits/{name}") } else { name.to_owned() };
            self.clones
                .get(&format!("{url} {name}"), || self.update(&dir, url, &[&format!("+{name}:{local}")]))?;
        }
        Ok(dir)
    }

    fn update(&self, dir: &Path, url: &str, refs: &[&str]) -> Result<(), Error> {
        let lock = File::create(dir.with_extension("lock"))?;
        lock.lock()?;
        std::fs::create_dir_all(dir)?;
        self.run(dir, &["init", "--bare", "--quiet"])?;
        self.run(dir, &["symbolic-ref", "HEAD", "refs/upgauge/head"])?;
        if let Some(host) = host(&self.run(dir, &["ls-remote", "--get-url", "--", url])?)? {
            reach::check(&host, self.settings.loopback_only)?;
        }
        let args = [&["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", url], refs].concat();
        let mut pauses = http::PAUSES.into_iter();
        loop {
            // git does not pass on how long the server asks it to wait.
            let is_passing = |said: &str| {
                ["error: 429", "error: 5", "HTTP 429", "HTTP 5"].iter().any(|it| said.contains(it))
            };
            match (self.run(dir, &args), pauses.next()) {
                (Err(Error::Git(said)), Some(pause)) if is_passing(&said) => std::thread::sleep(pause),
                (Err(Error::Git(said)), _) => return Err(Error::Git(without_credentials(&said, url))),
                (outcome, _) => break outcome.map(drop)?,
            }
        }
        self.settings.report(&format!("Fetched {}", address::public(url)));
        Ok(())
    }

    fn run(&self, dir: &Path, args: &[&str]) -> Result<String, Error> {
        let mut command = Command::new("git");
        // Another run may be reading the clone, so nothing in it is repacked.
        command.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        // Without this, git waits for a silent server for ever.
        let silence = format!("http.lowSpeedTime={}", SILENCE_LIMIT.as_secs());
        command.args(["-c", "http.lowSpeedLimit=1", "-c", &silence]);
        if self.settings.loopback_only {
            command.args(["-c", "http.followRedirects=false", "-c", "http.proxy="]);
        }
        command.arg("--git-dir").arg(dir).args(args).stdin(Stdio::null());
        command
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE")
            .envs(self.settings.variables.iter().flatten());
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ALLOW_PROTOCOL", "http:https:ssh:file"),
            ("LC_ALL", "C"),
        ]);
        let output = command.output().map_err(|error| Error::Machine(format!("cannot run git: {error}")))?;
        if !output.status.success() {
            return Err(Error::Git(String::from_utf8_lossy(&output.stderr).into_owned()));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }
}

/// On one line. git leaves the password out of a URL that it quotes, but not always a token in the user's place.
fn without_credentials(said: &str, url: &str) -> String {
    let said = said.replace(url, &address::public(url));
    let words = said.split_whitespace().filter(|word| *word != "fatal:");
    words
        .map(|word| if word.contains("://") { address::public(word) } else { word.to_owned() })
        .collect::<Vec<_>>()
        .join(" ")
}
