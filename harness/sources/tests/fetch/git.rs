use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use upgauge_sources::{Error, in_parallel};
use wiremock::matchers::{any, basic_auth};
use wiremock::{Mock, Request, Respond, ResponseTemplate};

use crate::machine::{Machine, PASSWORD};
use crate::servers::Mocked;

const COMMIT: &str =
    "-C served/app -c user.name=a -c user.email=a@example.invalid commit --quiet --allow-empty -m";

/// git's own HTTP server, which is a CGI program.
struct Backend(PathBuf);

impl Respond for Backend {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let header = |name| request.headers.get(name).map_or("", |it| it.to_str().unwrap());
        let variables = [
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REQUEST_METHOD", request.method.as_str()),
            ("PATH_INFO", request.url.path()),
            ("QUERY_STRING", request.url.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
            ("HTTP_CONTENT_ENCODING", header("content-encoding")),
            ("HTTP_GIT_PROTOCOL", header("git-protocol")),
        ];
        let mut git = Command::new("git");
        git.arg("http-backend").envs(variables).env("GIT_PROJECT_ROOT", &self.0);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(&request.body).unwrap();
        let output = git.wait_with_output().unwrap().stdout;
        let end = output.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        match String::from_utf8_lossy(&output[..end])
            .lines()
            .find_map(|line| line.strip_prefix("Content-Type: "))
        {
            Some(media_type) => ResponseTemplate::new(200).set_body_raw(&output[end + 4..], media_type),
            None => ResponseTemplate::new(404),
        }
    }
}

fn serve(machine: &Machine) -> Mocked {
    machine.run("git", "init --quiet --initial-branch=main served/app");
    machine.run("git", &format!("{COMMIT} one"));
    let server = Mocked::start();
    let busy =
        Mock::given(basic_auth("me", PASSWORD)).respond_with(ResponseTemplate::new(503)).up_to_n_times(1);
    server
        .mount(busy)
        .mount(Mock::given(basic_auth("me", PASSWORD)).respond_with(Backend(machine.path("served"))));
    server.mount(
        Mock::given(any())
            .respond_with(ResponseTemplate::new(401).insert_header("www-authenticate", "Basic")),
    );
    server
}

fn subject(machine: &Machine, clone: Result<PathBuf, Error>, name: &str) -> String {
    machine.run("git", &format!("-C {} log -1 --format=%s {name}", clone.unwrap().display()))
}

#[test]
fn a_repository_is_cloned_with_gits_credentials_updated_and_then_read_offline() {
    let machine = Machine::new();
    let server = serve(&machine);
    let url = format!("{}/app", server.url());
    let refused = machine.fetcher().git(&url.replace("//", "//a-token@"), None).unwrap_err().to_string();
    assert!(refused.starts_with("git cannot fetch it: ") && !refused.contains("a-token"), "{refused}");
    assert_eq!(machine.offline().git(&url, None), Err(Error::Offline));

    machine.write(".git-credentials", server.url().replace("//", &format!("//me:{PASSWORD}@")) + "\n");
    machine.run("git", "config --global credential.helper store");
    for clone in in_parallel(&[(); 4], |()| machine.fetcher().git(&url, None)) {
        assert_eq!(subject(&machine, clone, "HEAD"), "one");
    }
    machine.run("git", &format!("{COMMIT} two"));
    assert_eq!(subject(&machine, machine.offline().git(&url, None), "main"), "one");
    assert_eq!(subject(&machine, machine.fetcher().git(&url, None), "main"), "two");
    machine.assert_cache_has_no_password();
}

#[test]
fn a_commit_or_a_ref_that_is_on_no_branch_is_fetched_too() {
    let machine = Machine::new();
    let server = serve(&machine);
    let url = format!("{}/app", server.url().replace("//", &format!("//me:{PASSWORD}@")));
    machine.run("git", &format!("{COMMIT} proposed"));
    let commit = machine.run("git", "-C served/app rev-parse HEAD");
    machine.run("git", "-C served/app update-ref refs/pull/1/head HEAD");
    machine.run("git", "-C served/app reset --quiet HEAD~");
    // The default branch of a new server need not exist.
    machine.run("git", "-C served/app symbolic-ref HEAD refs/heads/unborn");
    for name in [&commit, "refs/pull/1/head"] {
        assert_eq!(subject(&machine, machine.fetcher().git(&url, Some(name)), name), "proposed");
    }
    machine.assert_cache_has_no_password();
    drop(server);
    assert!(machine.fetcher().git(&url, Some(&commit)).is_ok());
}

#[test]
fn only_a_mirror_may_be_a_folder_of_this_machine() {
    let mut machine = Machine::new();
    let (server, folder) = (serve(&machine), machine.path("served").display().to_string());
    assert!(matches!(machine.fetcher().git(&format!("file://{folder}/app"), None), Err(Error::Invalid(_))));
    machine.settings.mirrors.push((server.url(), folder));
    assert_eq!(
        subject(&machine, machine.fetcher().git(&format!("{}/app", server.url()), None), "main"),
        "one"
    );
}
