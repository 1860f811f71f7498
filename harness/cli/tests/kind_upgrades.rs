//! A Flux repository on kind, with real pods and with simulated ones.

mod support;

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use support::{Output, Workspace, check, until};
use upgauge_model::result::Verdict;

const UPGRADE: &str =
    "upgrade --repo repo --path cluster --from old --to new --cluster kind --no-second-render --out out";

fn docker(line: &str) -> String {
    Output::of(Command::new("docker").args(line.split_whitespace())).exits(0).stdout.trim().to_owned()
}

/// A registry on loopback with the sample server's images, and a container on kind's network that no pod may reach.
struct Surroundings {
    registry: Child,
    address: String,
    outsider: String,
    _folder: Workspace,
}

impl Surroundings {
    fn new() -> Self {
        let folder = Workspace::new();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let store = folder.path("store").display().to_string();
        folder.write("registry.yaml", format!("{{version: 0.1, storage: {{filesystem: {{rootdirectory: {store}}}}}, http: {{addr: '{address}'}}}}"));
        let mut command = Command::new("docker-registry");
        command.arg("serve").arg(folder.path("registry.yaml")).stdout(Stdio::null()).stderr(Stdio::null());
        let made =
            Self { registry: command.spawn().unwrap(), address, outsider: String::new(), _folder: folder };
        let (folder, address) = (&made._folder, &made.address);
        until("the registry listens", || TcpStream::connect(address).ok());

        folder.sample_server("server");
        Output::of(Command::new("tar").args(["-cf", "image.tar", "server"]).current_dir(folder.path("")))
            .exits(0);
        for (tag, variable) in
            [("sound", "SOUND=1"), ("crashing", "CRASH=the-schema-is-too-new"), ("slow", "START_AFTER=40s")]
        {
            let (mut import, image) = (Command::new("docker"), format!("{address}/server:{tag}"));
            import.args([
                "import",
                "--change",
                r#"ENTRYPOINT ["/server"]"#,
                "--change",
                &format!("ENV {variable}"),
            ]);
            Output::of(import.arg(folder.path("image.tar")).arg(&image)).exits(0);
            docker(&format!("push {image}"));
            docker(&format!("rmi {image}"));
        }
        made
    }
}

impl Drop for Surroundings {
    fn drop(&mut self) {
        let _ = self.registry.kill();
        let _ = self.registry.wait();
        let _ = Command::new("docker").args(["rm", "--force", &self.outsider]).output();
    }
}

#[test]
#[ignore = "needs Docker; run make test-kind LONG=1"]
fn real_pods_show_a_crash_and_a_webhook_that_is_away() {
    let mut surroundings = Surroundings::new();
    // kind takes over a network of its name.
    let _ = Command::new("docker").args(["network", "create", "kind"]).output();
    let (image, upgauge) = (std::env::var("UPGAUGE_NODE_IMAGE").unwrap(), support::BINARY);
    let run =
        format!("run --detach --network kind --volume {upgauge}:/upgauge:ro --entrypoint /upgauge {image}");
    surroundings.outsider = docker(&format!("{run} __fixture serve /tmp 8080"));
    let outside = docker(&format!(
        "inspect --format {{{{.NetworkSettings.Networks.kind.IPAddress}}}} {}",
        surroundings.outsider
    )) + ":8080";
    until("the outsider listens", || TcpStream::connect(&outside).ok());

    let workspace = Workspace::with_filled_repository(
        "real-pods",
        &[("REGISTRY", &surroundings.address), ("OUTSIDE", &outside)],
    );
    let output = workspace.run(&format!("{UPGRADE} --real crashing --real default/guarded")).exits(1);
    println!("{}", output.stdout);
    output.says("the-schema-is-too-new").says("failed calling webhook \"guarded.upgauge.invalid\"");

    // The old pods ran as a user who is not root, wrote to their claims, and did not reach the outsider.
    let result = workspace.result("out/upgrade/default");
    assert_eq!(check(&result, "valid-run").verdict, Verdict::Pass);
    let failed = Vec::from_iter(check(&result, "converged").findings.iter().map(|it| it.object.as_str()));
    assert_eq!(failed, ["HelmRelease/default/crashing", "HelmRelease/default/guarded"]);
    assert!(
        result.not_tested.iter().all(|it| !it.contains("server:") && !it.contains("migrate")),
        "{:?}",
        result.not_tested
    );
}

#[test]
#[ignore = "needs Docker; run make test-kind LONG=1"]
fn simulated_pods_pass_and_say_so() {
    let workspace = Workspace::with_filled_repository("real-pods", &[("REGISTRY", "example.invalid")]);
    workspace
        .run(UPGRADE)
        .exits(0)
        .says("pods were simulated, so these new images never started: example.invalid/server:crashing");
}

#[test]
fn real_needs_kind_and_a_name_that_the_run_has() {
    let workspace = Workspace::with_repository("real-pods");
    workspace
        .run("upgrade --repo repo --path cluster --from old --real crashing")
        .exits(2)
        .says("--real needs --cluster kind");
    workspace.run(&format!("{UPGRADE} --real crashed")).exits(2).says("--real crashed: the run has no such");
}
