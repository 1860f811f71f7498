//! A mock of GitHub on loopback: one release, and the comments of one pull request.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{BINARY, Output, Workspace, repository};

pub const REPOSITORY: &str = "team/fleet";
pub const TOKEN: &str = "token-of-the-workflow";
pub const READ_ONLY: &str = "token-of-a-fork";
pub const PERSONAL: &str = "token-of-a-user";

pub struct GitHub {
    server: MockServer,
    comments: Arc<Mutex<Vec<Value>>>,
    _runtime: Runtime,
}

impl GitHub {
    /// Its archive has a script that starts the binary, which saves packing a debug build.
    pub fn new() -> Self {
        let workspace = Workspace::new();
        workspace.script("upgauge", &format!("exec '{BINARY}' \"$@\""));
        Self::with_release_of(&workspace.path("upgauge"))
    }

    pub fn with_release_of(binary: &Path) -> Self {
        let (dist, runtime) = (tempfile::tempdir().unwrap(), Runtime::new().unwrap());
        Output::of(Command::new(repository("ci/dist")).arg(binary).arg(dist.path())).exits(0);
        let comments: Arc<Mutex<Vec<Value>>> = Arc::default();
        let shared = comments.clone();
        let server = runtime.block_on(async {
            let server = MockServer::builder().start().await;
            for file in fs::read_dir(dist.path()).unwrap().map(Result::unwrap) {
                let (version, name) = (env!("CARGO_PKG_VERSION"), file.file_name());
                let address = format!("/makers/upgauge/releases/download/v{version}/{}", name.display());
                let content = ResponseTemplate::new(200).set_body_bytes(fs::read(file.path()).unwrap());
                Mock::given(path(address)).respond_with(content).mount(&server).await;
            }
            let api = move |request: &Request| answer(request, &mut shared.lock().unwrap());
            Mock::given(any()).respond_with(api).mount(&server).await;
            server
        });
        Self { server, comments, _runtime: runtime }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    pub fn comments(&self) -> MutexGuard<'_, Vec<Value>> {
        self.comments.lock().unwrap()
    }

    pub fn bodies(&self) -> Vec<String> {
        self.comments().iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }
}

fn answer(request: &Request, comments: &mut Vec<Value>) -> ResponseTemplate {
    let token = request.headers.get("authorization").and_then(|it| it.to_str().ok()?.strip_prefix("Bearer "));
    let user = match token {
        Some(PERSONAL) => json!({"login": "maintainer", "type": "User"}),
        Some(TOKEN | READ_ONLY) => json!({"login": "github-actions[bot]", "type": "Bot"}),
        _ => return ResponseTemplate::new(404),
    };
    let number = |name: &str, usual: usize| {
        request.url.query_pairs().find(|(key, _)| key == name).map_or(usual, |(_, it)| it.parse().unwrap())
    };
    let body = request.body_json::<Value>().unwrap_or_default()["body"].take();
    let reply = |status: u16, body: &Value| ResponseTemplate::new(status).set_body_json(body);
    let route = request.url.path().trim_start_matches(&format!("/repos/{REPOSITORY}/issues"));
    match (request.method.as_str(), route) {
        ("GET", "/user") if token == Some(PERSONAL) => reply(200, &user),
        ("GET", "/7/comments") => {
            let page = comments.chunks(number("per_page", 30)).nth(number("page", 1) - 1);
            reply(200, &json!(page.unwrap_or_default()))
        }
        _ if token == Some(READ_ONLY) || route == "/user" => ResponseTemplate::new(403),
        _ if body.as_str().is_none_or(|text| text.chars().count() > 65_536) => ResponseTemplate::new(422),
        ("POST", "/7/comments") => {
            comments.push(json!({"id": comments.len(), "user": user, "body": body}));
            reply(201, comments.last().unwrap())
        }
        ("PATCH", _) => {
            let id: usize = route.strip_prefix("/comments/").unwrap().parse().unwrap();
            comments[id]["body"] = body;
            reply(200, &comments[id])
        }
        _ => ResponseTemplate::new(404),
    }
}
