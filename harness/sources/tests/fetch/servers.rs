//! Servers on loopback that end with the test.

use std::fs::File;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, Respond};

use crate::machine::Machine;

pub struct Daemon {
    /// Host and port.
    pub address: String,
    process: Child,
}

impl Daemon {
    /// The program picks its own port, and names it in its log.
    pub fn start(machine: &Machine, program: &str, line: &str) -> Self {
        let log = tempfile::NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        let mut command = Command::new(program);
        command.args(line.split(' ')).current_dir(machine.path("")).env_clear().env("HOME", machine.path(""));
        let process =
            command.env("PATH", std::env::var("PATH").unwrap()).stdout(output()).stderr(output()).spawn();
        let process =
            process.unwrap_or_else(|_| panic!("this test needs {program}; run `ci/install-tools test`"));
        let (mut daemon, start) = (Self { address: String::new(), process }, Instant::now());
        while daemon.address.is_empty() {
            let said = std::fs::read_to_string(log.path()).unwrap();
            assert!(start.elapsed() < Duration::from_secs(60), "{program} does not listen: {said}");
            let ports = said
                .split("127.0.0.1:")
                .skip(1)
                .filter_map(|rest| rest.split_once(|c: char| !c.is_ascii_digit()));
            match ports.map(|(port, _)| port).find(|port| *port != "0") {
                Some(port) => daemon.address = format!("127.0.0.1:{port}"),
                None => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Mocked {
    server: MockServer,
    runtime: Runtime,
}

impl Mocked {
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        Self { server: runtime.block_on(MockServer::builder().start()), runtime }
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    pub fn mount(&self, mock: Mock) -> &Self {
        self.runtime.block_on(mock.mount(&self.server));
        self
    }

    pub fn answer(&self, at: &str, answer: impl Respond + 'static) -> &Self {
        self.mount(Mock::given(path(at)).respond_with(answer))
    }

    pub fn answer_once(&self, at: &str, answer: impl Respond + 'static) -> &Self {
        self.mount(Mock::given(path(at)).respond_with(answer).up_to_n_times(1))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.runtime.block_on(self.server.received_requests()).unwrap()
    }

    #[track_caller]
    pub fn assert_got_no_credentials(&self) {
        let requests = self.requests();
        assert!(!requests.is_empty() && requests.iter().all(|it| !it.headers.contains_key("authorization")));
    }
}
