//! Headless Chromium, driven over its DevTools pipe, so that it listens on no port.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

const DEADLINE: Duration = Duration::from_secs(90);
const FLAGS: [&str; 11] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--log-level=3",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub struct Chromium {
    process: Child,
    messages: Receiver<Value>,
    events: Vec<Value>,
    calls: u64,
    session: Option<Value>,
    home: TempDir,
}

fn program() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut candidates =
        names.iter().flat_map(|name| std::env::split_paths(&path).map(move |dir| dir.join(name)));
    let given = std::env::var_os("CHROMIUM").map(PathBuf::from);
    given
        .or_else(|| candidates.find(|file| file.is_file()))
        .expect("install chromium, or name it in CHROMIUM")
}

impl Chromium {
    /// Starts a browser with one empty tab.
    pub fn start() -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().metadata().unwrap().uid() == 0;
        // Chromium reads descriptor 3 and writes 4, which a shell can arrange without unsafe code.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#])
            .arg(program())
            .args(FLAGS)
            .args(root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", home.path().join("profile").display()))
            .arg("about:blank")
            .envs(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "TMPDIR"].map(|name| (name, home.path())))
            .envs(["DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"].map(|name| (name, "disabled:")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let output = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            let mut messages = output.split(0).map_while(|bytes| serde_json::from_slice(&bytes.ok()?).ok());
            messages.try_for_each(|message| sender.send(message))
        });
        let mut browser = Self { process, messages, events: Vec::new(), calls: 0, session: None, home };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab =
            browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(tab["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280);
        browser
    }

    pub fn resize(&mut self, width: u32) {
        let metrics = json!({"width": width, "height": 1400, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    pub fn open(&mut self, page: &str) {
        std::fs::write(self.home.path().join("gate.html"), page).unwrap();
        self.call("Page.navigate", json!({"url": self.url()}));
        self.wait_for("location.protocol === 'file:' && document.readyState === 'complete'");
    }

    fn url(&self) -> String {
        format!("file://{}/gate.html", self.home.path().display())
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let message = self.messages.recv_timeout(DEADLINE);
            let message = message.unwrap_or_else(|error| panic!("Chromium did not answer {method}: {error}"));
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
            self.events.push(message);
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let answer = self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].clone()
    }

    pub fn wait_for(&mut self, condition: &str) {
        let deadline = Instant::now() + DEADLINE;
        while self.evaluate(&format!("Boolean({condition})")) != true {
            assert!(Instant::now() < deadline, "never true: {condition}\n{:#?}", self.complaints());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.evaluate(&format!("document.querySelector({selector:?}).textContent"))
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        self.evaluate(&format!("document.querySelectorAll({selector:?}).length")).as_u64().unwrap()
    }

    /// Scrolls an element into sight, and gives its middle.
    pub fn middle(&mut self, selector: &str) -> (f64, f64) {
        let script = format!(
            "{{ const it = document.querySelector({selector:?}); it.scrollIntoView({{block: 'nearest'}});
                const box = it.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }}"
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    pub fn click(&mut self, selector: &str) {
        self.drag(selector, 0.0);
    }

    pub fn drag(&mut self, selector: &str, right: f64) {
        let (x, y) = self.middle(selector);
        for (kind, x) in [("mousePressed", x), ("mouseMoved", x + right), ("mouseReleased", x + right)] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    /// Every console message, exception, dialog and request other than the one for the page.
    pub fn complaints(&mut self) -> Vec<Value> {
        // Events come in order, so an answer means that all earlier ones have been read.
        self.evaluate("0");
        let complaints =
            self.events.iter().filter(|event| match event["method"].as_str().unwrap_or_default() {
                "Network.requestWillBeSent" => event["params"]["request"]["url"] != self.url(),
                "Log.entryAdded" => event["params"]["entry"]["level"] != "verbose",
                "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Page.javascriptDialogOpening" => {
                    true
                }
                _ => false,
            });
        complaints.cloned().collect()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.process.id().cast_signed()), Signal::SIGKILL);
        let _ = self.process.wait();
    }
}
