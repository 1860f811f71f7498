//! Performs the steps of `action.yml` as GitHub's runner would. Steps that use other Actions are only noted.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use upgauge_model::yaml;

use crate::github::{GitHub, REPOSITORY, TOKEN};
use crate::support::{Output, Workspace, repository};

pub fn document(path: &str) -> Value {
    yaml::documents(&fs::read_to_string(repository(path)).unwrap()).unwrap().remove(0)
}

#[derive(Default)]
pub struct Job {
    /// What expressions can name, such as `inputs.path`.
    pub context: BTreeMap<String, String>,
    /// The `with` of each other Action that would have run.
    pub used: BTreeMap<String, BTreeMap<String, String>>,
    pub code: i32,
    pub log: String,
    pub summary: String,
}

impl Job {
    /// A setting is an input, or has a dot and is any other part of the context.
    pub fn run(workspace: &Workspace, github: &GitHub, settings: &[(&str, &str)]) -> Self {
        let (action, mut job) = (document("action.yml"), Self::default());
        job.set("github.token", TOKEN);
        job.set("github.action_repository", "makers/upgauge");
        job.set("github.event_name", "pull_request");
        for (name, input) in action["inputs"].as_object().unwrap() {
            job.set(&format!("inputs.{name}"), &job.expand(input["default"].as_str().unwrap_or_default()));
        }
        for (name, value) in settings {
            job.set(&if name.contains('.') { name.to_string() } else { format!("inputs.{name}") }, value);
        }
        let event = json!({"pull_request": {"number": 7, "head": {"sha": "0123456789abcdef"}}});
        workspace.write("runner/event", event.to_string()).write("runner/path", "");
        workspace.write("runner/summary", "");
        for step in action["runs"]["steps"].as_array().unwrap() {
            if job.code == 0 && step["if"].as_str().is_none_or(|condition| job.holds(condition)) {
                match step["uses"].as_str() {
                    Some(other) => drop(job.used.insert(other.to_owned(), job.expand_all(&step["with"]))),
                    None => job.perform(step, workspace, github),
                }
            }
        }
        job.summary = fs::read_to_string(workspace.path("runner/summary")).unwrap();
        for (name, output) in action["outputs"].as_object().unwrap() {
            job.set(name, &job.expand(output["value"].as_str().unwrap()));
        }
        job
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}", self.log);
        self
    }

    /// The lines of the log that the runner would obey.
    pub fn commands(&self) -> Vec<&str> {
        let (mut resume, mut commands) = (None, Vec::new());
        for line in self.log.lines().map(str::trim_start).filter(|line| line.starts_with("::")) {
            match (&resume, line.strip_prefix("::stop-commands::")) {
                (None, Some(word)) => resume = Some(format!("::{word}::")),
                (None, None) => commands.push(line),
                (Some(word), _) if word == line => resume = None,
                _ => {}
            }
        }
        commands
    }

    fn set(&mut self, name: &str, value: &str) {
        self.context.insert(name.to_owned(), value.to_owned());
    }

    fn get(&self, name: &str) -> &str {
        let value = self.context.get(name).map(String::as_str);
        value.or(name.starts_with("steps.").then_some("")).unwrap_or_else(|| panic!("`{name}` is unknown"))
    }

    fn expand(&self, text: &str) -> String {
        let Some((before, rest)) = text.split_once("${{") else { return text.to_owned() };
        let (name, after) = rest.split_once("}}").unwrap();
        format!("{before}{}{}", self.get(name.trim()), self.expand(after))
    }

    fn expand_all(&self, map: &Value) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().map_or(value.to_string(), |text| self.expand(text));
        map.as_object().unwrap().iter().map(|(name, value)| (name.clone(), text(value))).collect()
    }

    fn holds(&self, condition: &str) -> bool {
        let (name, literal) = condition.split_once(" != ").unwrap();
        self.get(name) != literal.trim_matches('\'')
    }

    fn perform(&mut self, step: &Value, workspace: &Workspace, github: &GitHub) {
        let file = |name: &str| workspace.path("runner").join(name);
        let added = fs::read_to_string(file("path")).unwrap().replace('\n', ":");
        workspace.write("runner/output", "");
        let mut bash = Command::new("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
        bash.current_dir(workspace.path("repo")).envs(self.expand_all(&step["env"]));
        bash.env("PATH", added + &std::env::var("PATH").unwrap());
        bash.envs([
            ("GITHUB_ACTION_PATH", repository("")),
            ("GITHUB_EVENT_PATH", file("event")),
            ("GITHUB_OUTPUT", file("output")),
            ("GITHUB_PATH", file("path")),
            ("GITHUB_STEP_SUMMARY", file("summary")),
            ("KUBECONFIG", file("no-such-kubeconfig")),
            ("RUNNER_TEMP", file("")),
        ]);
        bash.envs([
            ("GITHUB_API_URL", github.url().as_str()),
            ("GITHUB_BASE_REF", "main"),
            ("GITHUB_EVENT_NAME", self.get("github.event_name")),
            ("GITHUB_REPOSITORY", REPOSITORY),
            ("GITHUB_RUN_ID", "42"),
            ("GITHUB_SERVER_URL", github.url().as_str()),
            ("no_proxy", "127.0.0.1"),
        ]);
        let Output { code, stdout, stderr } = Output::of(&mut bash);
        self.code = code.unwrap();
        self.log += &(stdout + &stderr);
        let outputs = fs::read_to_string(file("output")).unwrap();
        let mut lines = outputs.lines();
        while let Some((name, end)) = lines.next().map(|line| line.split_once("<<").unwrap()) {
            let value = Vec::from_iter(lines.by_ref().take_while(|line| *line != end)).join("\n");
            self.set(&format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), &value);
        }
    }
}
