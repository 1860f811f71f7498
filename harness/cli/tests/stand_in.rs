//! The stand-in's own Go tests, so that one command runs everything.

mod support;

use std::process::Command;

use support::{Output, repository};

#[test]
fn its_go_tests_pass() {
    let mut go = Command::new("go");
    // These are the flags with which upgauge builds it, so nothing is compiled twice.
    go.args(["test", "-trimpath", "-gcflags=all=-dwarf=false", "-vet=off", "./..."]).env("CGO_ENABLED", "0");
    Output::of(go.current_dir(repository("fixtures/helm-stand-in")))
        .exits(0)
        .says("ok  \tupgauge.invalid/helm-stand-in");
}
