//! Which source is used, and what the user is told.

use std::fs;

use upgauge_model::component::Fidelity;
use upgauge_tools::{HelmController, Options, Program, pins};

use crate::machine::{Machine, assert_says};
use crate::registry::{Entry, Registry, layer};

#[tokio::test]
async fn a_failed_client_is_shown_with_its_command_and_output() {
    let machine = Machine::new();
    machine.conda("echo nothing provides it >&2; exit 7", "");
    let options = Options { flux: Some("v2.1.0".into()), ..Options::default() };
    let message = machine.failure(&options, Program::Flux).await;
    assert_says(
        &message,
        &["nothing provides it", "status: 7", "micromamba create", "flux==2.1.0", "UPGAUGE_NO_REGISTRY"],
    );
}

#[tokio::test]
async fn the_command_of_a_failed_build_can_be_pasted() {
    let machine = Machine::new();
    machine.script("go", r#"test -f "$3/go.mod" -a -d "$GOTMPDIR" && exit 9"#);
    let message = machine.ensure(&Options::default(), Program::HelmController).await.unwrap_err().to_string();
    let line = message.lines().find_map(|line| line.trim().strip_prefix("$ ")).expect(&message);
    assert_eq!(std::process::Command::new("sh").args(["-c", line]).status().unwrap().code(), Some(9));
}

#[tokio::test]
async fn a_binary_of_another_version_is_refused() {
    let machine = Machine::new();
    machine.conda("", "0.0.1");
    assert_says(&machine.failure(&Options::default(), Program::Etcd).await, &["v0.0.1", pins::ETCD]);
}

#[tokio::test]
async fn helm_comes_from_its_package_whatever_the_packager_adds_to_its_version() {
    let machine = Machine::new();
    machine.conda("", &format!("v{}+conda-forge", pins::HELM));
    let helm = machine.ensure(&Options::default(), Program::Helm).await.unwrap();
    assert_eq!(helm.component.version, format!("v{}", pins::HELM));
    assert_says(&machine.conda_calls()[0], &["kubernetes-helm=="]);
}

#[tokio::test]
async fn the_scheduler_leaves_the_api_servers_entry_as_it_is() {
    let (machine, options) = (Machine::new(), Options::default());
    machine.conda("", pins::KUBERNETES);
    let server = machine.ensure(&options, Program::KubeApiserver).await.unwrap();
    let scheduler = machine.ensure(&options, Program::KubeScheduler).await.unwrap();
    assert_ne!(scheduler.path.parent(), server.path.parent());
    assert_eq!(machine.said("damaged"), 0);
}

#[tokio::test]
async fn the_image_follows_a_failed_package_which_is_not_tried_again() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    machine.conda("echo solving; echo nothing provides it; exit 1", "");
    let binary = [Entry::File("usr/local/bin/flux", "#!/bin/sh\necho flux version 2.1.0")];
    registry.push("fluxcd/flux-cli", "v2.1.0", &[layer(&binary)]).await;
    let options = registry.mirrored(Options { flux: Some("2.1.0".into()), ..Options::default() });
    for _ in 0..2 {
        let flux = machine.ensure(&options, Program::Flux).await.unwrap();
        assert_eq!(flux.component.source.as_deref(), Some("release image"));
    }
    assert_eq!(machine.said("flux: conda-forge failed: nothing provides it"), 1);
    assert_eq!(machine.conda_calls().len(), 1);
}

#[tokio::test]
async fn the_stand_in_is_used_only_while_upstream_cannot_be_had() {
    let (machine, registry) = (Machine::new(), Registry::start().await);
    machine.go();
    let options = registry.mirrored(machine.flux("v1.4.0"));
    let stand_in = machine.ensure(&options, Program::HelmController).await.unwrap();
    assert_eq!(stand_in.component.fidelity, Fidelity::StandIn);
    assert_eq!(machine.said("helm-controller: release image failed"), 1);
    assert_eq!(machine.said("the chosen Flux has v1.4.0, but this run uses the stand-in"), 1);
    let sources = fs::read_to_string(&stand_in.path).unwrap();
    assert!(sources.contains("main.go") && !sources.contains("_test.go"), "{sources}");

    let strict = Options { helm_controller: HelmController::Upstream, ..options.clone() };
    let refusal = machine.ensure(&strict, Program::HelmController).await.unwrap_err().to_string();
    assert_says(&refusal, &["fluxcd/helm-controller:v1.4.0", "--helm-controller auto"]);

    registry
        .push(
            "fluxcd/helm-controller",
            "v1.4.0",
            &[layer(&[Entry::File("usr/local/bin/helm-controller", "")])],
        )
        .await;
    let upstream = machine.ensure(&options, Program::HelmController).await.unwrap();
    assert_eq!(
        (upstream.component.fidelity, upstream.component.version.as_str()),
        (Fidelity::Upstream, "v1.4.0")
    );
    let statuses = machine.toolbox(&options).unwrap().statuses(Program::KNOWN).await;
    assert!(statuses.iter().any(|status| status.found.as_ref() == Some(&upstream)));

    let chosen = Options { helm_controller: HelmController::StandIn, ..options };
    assert_eq!(machine.ensure(&chosen, Program::HelmController).await.unwrap(), stand_in);
}

#[tokio::test]
async fn a_controller_built_from_source_shows_its_true_version() {
    let machine = Machine::new();
    machine.go();
    let pinned = format!("v{}", pins::FLUX_TOOLS);
    let tool = machine.ensure(&machine.flux("v1.7.0"), Program::SourceController).await.unwrap();
    assert_eq!(tool.component.version, pinned);
    assert_eq!(machine.said(&format!("the chosen Flux has v1.7.0, but this run uses {pinned}")), 1);
    assert_eq!(machine.said("failed"), 0);

    let module = include_str!("../../../../fixtures/flux-tools/go.mod");
    for controller in [Program::SourceController, Program::KustomizeController] {
        assert_says(module, &[&format!("\tgithub.com/fluxcd/{controller} {pinned}")]);
    }
}

#[tokio::test]
async fn a_status_advises_and_installs_nothing() {
    let (machine, options) = (Machine::new(), Options::default());
    let toolbox = machine.toolbox(&options).unwrap();
    let bare = toolbox.statuses(Program::KNOWN).await;
    assert_eq!(bare.iter().map(|status| status.program).collect::<Vec<_>>(), Program::KNOWN);
    assert!(bare.iter().all(|status| !status.obtainable && status.found.is_none()));
    assert_says(&bare[0].advice, &["install micromamba"]);
    assert_says(&bare[7].advice, &["install Go"]);

    machine.conda("", pins::ETCD);
    machine.go();
    assert!(
        toolbox
            .statuses(Program::KNOWN)
            .await
            .iter()
            .all(|status| status.obtainable && status.found.is_none())
    );
    assert!(!machine.path("cache").exists());

    let etcd = machine.ensure(&options, Program::Etcd).await.unwrap();
    assert_eq!(toolbox.statuses(Program::KNOWN).await[0].found, Some(etcd));
}

#[test]
fn a_malformed_version_is_invalid_input() {
    for text in ["", "latest", "2.8", "2.8.8 --channel other", "../2.8.8", "2.8.8+build"] {
        let flux = Options { flux: Some(text.into()), ..Options::default() };
        let kubernetes = Options { kubernetes: Some(text.into()), ..Options::default() };
        for options in [flux, kubernetes] {
            assert!(Machine::new().toolbox(&options).unwrap_err().is_invalid_input(), "{text}");
        }
    }
}
