//! Binaries that the user supplies. The Go ones are made by the real Go.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use upgauge_model::component::{Component, Fidelity};
use upgauge_tools::{HelmController, Options, Program};

use crate::machine::{Machine, assert_says};
use crate::registry::digest;

/// Builds an empty program whose module, like a Flux controller's, requires its own `api` at v1.2.3.
fn build(machine: &Machine, module: &str, target: &str) -> PathBuf {
    fs::create_dir(machine.path("api")).unwrap();
    fs::create_dir(machine.path("internal")).unwrap();
    for (name, content) in [
        (
            "go.mod",
            format!("module {module}\ngo 1.18\nrequire {module}/api v1.2.3\nreplace {module}/api => ./api\n"),
        ),
        ("main.go", format!("package main\nimport _ \"{module}/internal\"\nfunc main() {{}}\n")),
        ("internal/internal.go", format!("package internal\nimport _ \"{module}/api\"\n")),
        ("api/go.mod", format!("module {module}/api\n")),
        ("api/api.go", "package api\n".to_owned()),
    ] {
        fs::write(machine.path(name), content).unwrap();
    }
    let status = Command::new("go")
        .args(["build", "-trimpath", "-buildvcs=false", "-o", "binary", target])
        .envs([("CGO_ENABLED", "0"), ("GOPROXY", "off"), ("GOWORK", "off")])
        .current_dir(&machine.root)
        .status()
        .expect("this test needs Go");
    assert!(status.success());
    machine.path("binary")
}

async fn as_helm_controller(machine: &Machine, path: PathBuf) -> Component {
    let options = Options { helm_controller: HelmController::Path(path), ..Options::default() };
    machine.ensure(&options, Program::HelmController).await.unwrap().component
}

#[tokio::test]
async fn build_information_decides_a_helm_controllers_fidelity() {
    for (module, target, fidelity) in [
        ("github.com/fluxcd/helm-controller", ".", Fidelity::Upstream),
        ("github.com/fluxcd/helm-controller", "main.go", Fidelity::Upstream),
        ("upgauge.invalid/helm-stand-in", ".", Fidelity::StandIn),
        ("github.com/fluxcd/source-controller", ".", Fidelity::User),
        ("example.com/helm-controller", ".", Fidelity::User),
    ] {
        let machine = Machine::new();
        let binary = build(&machine, module, target);
        let component = as_helm_controller(&machine, binary.clone()).await;
        assert_eq!(
            (component.fidelity, component.version.as_str()),
            (fidelity, "v1.2.3"),
            "{module} {target}"
        );
        assert_eq!(component.digest, Some(digest(&fs::read(binary).unwrap())));
    }
}

#[tokio::test]
async fn a_binary_that_is_replaced_is_described_again() {
    let machine = Machine::new();
    let binary = build(&machine, "github.com/fluxcd/helm-controller", ".");
    let before = as_helm_controller(&machine, binary.clone()).await;
    assert_eq!(before.source.as_deref(), Some("built from source"));
    assert_eq!(as_helm_controller(&machine, binary).await, before);

    let after =
        as_helm_controller(&machine, machine.script("binary", "# github.com/fluxcd/helm-controller")).await;
    assert_eq!((after.fidelity, after.version.as_str()), (Fidelity::User, "unknown"));
    assert_ne!(after.digest, before.digest);
}

#[tokio::test]
async fn other_programs_state_their_own_version() {
    let machine = Machine::new();
    let flux = machine.ensure(&machine.flux("v1.0.0"), Program::Flux).await.unwrap();
    assert_eq!((flux.component.fidelity, flux.component.version.as_str()), (Fidelity::User, "v2.7.0"));
    assert_eq!(flux.path, machine.path("flux"));
}

#[test]
fn a_path_that_cannot_be_run_is_invalid_input() {
    let machine = Machine::new();
    fs::write(machine.path("text"), "").unwrap();
    for (name, cause) in [("absent", "No such file"), ("text", "not executable"), ("", "not a file")] {
        let options =
            Options { helm_controller: HelmController::Path(machine.path(name)), ..Options::default() };
        let described = upgauge_tools::describe("operator", machine.path(name)).unwrap_err();
        for error in [machine.toolbox(&options).unwrap_err(), described] {
            assert!(error.is_invalid_input());
            assert_says(&error.to_string(), &[name, cause]);
        }
    }
}
