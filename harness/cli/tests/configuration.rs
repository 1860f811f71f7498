//! What `upgauge upgrade` takes from upgauge.yaml and from the repository when the command line leaves it out.

mod support;

use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Workspace};

const SETTINGS: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: default}\ndata: {a: one}\n";

fn git(workspace: &Workspace, line: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]).args(line.split(' '));
    Output::of(git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(workspace.path(""))).exits(0);
}

/// The files are on `main`, and the branch `bump` is checked out.
fn on_a_branch(files: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::new();
    files.iter().for_each(|(path, content)| _ = workspace.write(path, content));
    for line in ["init --initial-branch=main", "add --all", "commit --message=first", "switch --create bump"]
    {
        git(&workspace, line);
    }
    workspace
}

/// Runs it as outside a pull request, whose target branch would count.
fn run(workspace: &Workspace, line: &str) -> Output {
    Output::of(
        workspace
            .command(line)
            .env_remove("GITHUB_BASE_REF")
            .env_remove("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
    )
}

fn chart(name: &str, version: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: {version}\n")
}

fn kustomization(name: &str, path: &str) -> String {
    format!(
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 1h, prune: true, path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}\n"
    )
}

fn read(workspace: &Workspace, path: &str) -> String {
    std::fs::read_to_string(workspace.path(path)).unwrap()
}

#[test]
fn the_only_chart_is_found_and_its_merge_base_is_compared_with_the_working_tree() {
    let library = chart("common", "1.0.0") + "type: library\n";
    let workspace = on_a_branch(&[
        ("deploy/app/Chart.yaml", &chart("app", "1.0.0")),
        ("deploy/app/charts/inner/Chart.yaml", &chart("inner", "1.0.0")),
        ("deploy/app/templates/sync.yaml", &kustomization("rendered", "./elsewhere")),
        ("deploy/common/Chart.yaml", &library),
    ]);
    run(&workspace, "upgrade --dry-run").exits(3).says("The upgrade of deploy/app from").says("to WORKTREE");
    run(&workspace, "upgrade --dry-run --repo deploy").exits(3).says("The upgrade of app from");
    run(&workspace, "upgrade").exits(3).says("Flux would change nothing").says("give --from");

    workspace.write("other/Chart.yaml", chart("other", "1.0.0"));
    run(&workspace, "upgrade").exits(2).says("--chart deploy/app").says("--chart other");
    run(&on_a_branch(&[("README.md", "Words.")]), "upgrade").exits(2).says("name one with --path or --chart");
}

#[test]
fn a_chart_that_cannot_be_read_is_named_with_its_line_unless_there_is_another() {
    let workspace = on_a_branch(&[("app/Chart.yaml", &chart("app", "1.0.0"))]);
    workspace.write("app/Chart.yaml", chart("app", "1.1.0") + "description: one: two\n");
    run(&workspace, "upgrade --dry-run").exits(2).says("app/Chart.yaml:4:");

    let workspace = on_a_branch(&[
        ("app/Chart.yaml", &chart("app", "1.0.0")),
        ("starter/Chart.yaml", &chart("{{ name }}: x", "0.1.0")),
    ]);
    workspace.write("app/Chart.yaml", chart("app", "1.1.0"));
    run(&workspace, "upgrade --dry-run").exits(3).says("The upgrade of app from");
}

#[test]
fn a_chart_that_is_saved_as_utf_16_is_found() {
    let workspace = on_a_branch(&[("app/Chart.yaml", &chart("app", "1.0.0"))]);
    let saved = format!("\u{feff}{}", chart("app", "1.1.0"));
    workspace.write("app/Chart.yaml", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    run(&workspace, "upgrade --dry-run").exits(3).says("The upgrade of app from");
}

#[test]
fn the_summary_says_why_nothing_ran_and_replaces_only_an_earlier_one() {
    let workspace = on_a_branch(&[("app/Chart.yaml", &chart("app", "1.0.0"))]);
    run(&workspace, "upgrade --from absent").exits(2);
    assert!(!workspace.path("upgauge-out").exists());
    for (flags, code, parts) in [
        ("--from absent", 2, ["the input was refused", "absent"]),
        ("", 3, ["No verdict: nothing ran", "Flux would change nothing"]),
    ] {
        run(&workspace, &format!("upgrade --out out {flags}")).exits(code);
        let summary = read(&workspace, "out/summary.md");
        assert!(parts.iter().all(|part| summary.contains(part)), "{summary}");
    }
    run(workspace.write("out/summary.md", "Mine."), "upgrade --out out").exits(3).says("left as it is");
    assert_eq!(read(&workspace, "out/summary.md"), "Mine.");
}

#[test]
fn the_folder_that_flux_syncs_is_found_however_flux_was_installed() {
    let (apps, inner) = (kustomization("apps", "./apps"), kustomization("inner", "./inner"));
    let instance = "apiVersion: fluxcd.controlplane.io/v1\nkind: FluxInstance\nmetadata: {name: flux}\nspec: {sync: {path: home}}\n";
    let (bootstrap, stray) = (kustomization("flux-system", "./home"), kustomization("stray", "./inner"));
    for more in [
        vec![("charts/app/Chart.yaml", "name: app\nversion: 1.0.0\n")],
        vec![("home/flux-system/gotk-sync.yaml", &bootstrap), ("examples/stray.yaml", &stray)],
        vec![("install/flux.yaml", instance), ("examples/stray.yaml", &stray)],
    ] {
        let files =
            [("home/apps.yaml", apps.as_str()), ("apps/inner.yaml", &inner), ("inner/a.yaml", SETTINGS)];
        let workspace = on_a_branch(&[&files[..], &more].concat());
        run(&workspace, "upgrade --dry-run").exits(3).says("The upgrade of home from");
    }
}

#[test]
fn of_several_clusters_changed_takes_each_under_its_own_name() {
    let workspace = on_a_branch(&[
        ("clusters/east/apps.yaml", &kustomization("apps", "./apps")),
        ("clusters/west/apps.yaml", &kustomization("apps", "./apps")),
        ("apps/a.yaml", SETTINGS),
    ]);
    run(&workspace, "upgrade").exits(2).says("--path clusters/east").says("--path clusters/west");
    run(&workspace, "upgrade --changed")
        .exits(3)
        .says("upgrade/clusters-east is left out")
        .says("upgrade/clusters-west");
}

const TWO_CASES: &str = "\
upgauge: 1
defaults: {timeScale: 10, freshInstall: false, secondRender: false, canary: false}
cases:
  small: {chart: chart, values: small.yaml}
  large: {chart: chart, values: [small.yaml, large.yaml], namespace: shop, timeScale: 20, rollback: true}
";

fn with_two_cases() -> Workspace {
    let template = SETTINGS.replace(", namespace: default", "").replace("one", "'{{ .Values.size }}'");
    let workspace = on_a_branch(&[
        (".gitignore", "out\nagain\n"),
        ("upgauge.yaml", TWO_CASES),
        ("small.yaml", "size: small\n"),
        ("large.yaml", "size: large\n"),
        ("chart/Chart.yaml", &chart("app", "1.0.0")),
        ("chart/templates/a.yaml", &template),
    ]);
    workspace.write(
        "chart/templates/a.yaml",
        template
            .replace("{a:", "{b: '{{ if eq .Values.size \"large\" }}{{ fail \"too large\" }}{{ end }}', a:"),
    );
    workspace
}

#[test]
fn a_case_adds_to_the_defaults_and_the_command_line_wins() {
    let workspace = with_two_cases();
    run(&workspace, "lint upgauge.yaml").exits(0).says("no problems in 2 case(s)");
    run(&workspace, "upgrade --repo chart --dry-run --save all").exits(3).says("large: The upgrade of chart");
    let (small, large) =
        (read(&workspace, "all/small/scenario.yaml"), read(&workspace, "all/large/scenario.yaml"));
    assert!(
        small.contains("timeScale: 10") && !small.contains("as: rollback") && !small.contains("freshInstall"),
        "{small}"
    );
    assert!(
        large.contains("timeScale: 20") && large.contains("as: rollback") && large.contains("{name: large}"),
        "{large}"
    );
    let release = read(&workspace, "all/large/to/manifests/0001-helmrelease-app.yaml");
    assert!(release.contains("size: large") && release.contains("namespace: shop"), "{release}");

    run(&workspace, "upgrade --dry-run --name large --time-scale 5 --values small.yaml --save one").exits(3);
    assert!(read(&workspace, "one/scenario.yaml").contains("timeScale: 5"));
    assert!(read(&workspace, "one/to/manifests/0001-helmrelease-app.yaml").contains("size: small"));
    run(&workspace, "upgrade --dry-run --chart chart --no-config --save bare").exits(3);
    assert!(read(&workspace, "bare/scenario.yaml").contains("freshInstall"));
    run(&workspace, "upgrade --name huge").exits(2).says("no such case; it has small, large");
    run(&workspace, "upgrade --only apps").exits(2).says("not for a chart");
}

#[test]
fn the_waivers_of_the_defaults_the_case_and_the_command_line_add_up() {
    let workspace = with_two_cases();
    let waiver = |reason: &str| format!("[{{check: converged, object: HelmRelease/*, reason: {reason}}}]");
    let (all, own) = (waiver("all"), waiver("own"));
    let text = format!(
        "upgauge: 1\ndefaults: {{waivers: {all}}}\ncases:\n  a: {{chart: chart, waivers: {own}}}\n  b: {{chart: chart}}\n"
    );
    workspace.write("upgauge.yaml", &text).write("more.yaml", waiver("more"));
    run(&workspace, "upgrade --dry-run --waivers more.yaml --save out").exits(3);
    let reasons = |case: &str| {
        let saved = read(&workspace, &format!("out/{case}/waivers.yaml"));
        ["all", "own", "more"].map(|reason| saved.contains(&format!("reason: {reason}")))
    };
    assert_eq!([reasons("a"), reasons("b")], [[true, true, true], [true, false, true]]);
    run(&workspace, "lint out/a/scenario.yaml").exits(0);
    workspace.write("upgauge.yaml", text.replace("converged", "converges"));
    run(&workspace, "upgrade").exits(2).says("upgauge.yaml:2:").says("did you mean `converged`");
}

#[test]
fn every_problem_is_reported_with_its_line() {
    let workspace = with_two_cases();
    let text = "upgauge: 1\ndefaults: {autostubs: true}\ncases:\n  a/b: {chart: chart}\n  both: {chart: chart, path: home}\n  \
        gone: {chart: chart, values: gone.yaml}\n  flux: {path: home, namespace: shop}\n  \
        slow: {path: home, slowSource: 5, mirrors: {'https://me:hunter2@a.example': []}}\n";
    workspace.write("upgauge.yaml", text);
    let output = run(&workspace, "upgrade").exits(2);
    let causes = [
        (2, "unknown key"),
        (4, "cannot be a name"),
        (5, "not both"),
        (6, "not a file"),
        (7, "does not go with"),
        (8, "expected text"),
    ];
    for (line, cause) in causes {
        let is_it = |it: &str| it.contains(&format!("upgauge.yaml:{line}:")) && it.contains(cause);
        assert!(output.stderr.lines().any(is_it), "{line}: {}", output.stderr);
    }
    assert!(!output.says("did you mean `autoStubs`").stderr.contains("hunter2"));
}

#[test]
fn the_schema_and_the_manual_have_every_key() {
    let schema: Value =
        serde_json::from_str(&Workspace::new().run("schema --config").exits(0).stdout).unwrap();
    let manual = std::fs::read_to_string(support::repository("docs/configuration.md")).unwrap();
    let keys = |table: &str| schema["definitions"][table]["properties"].as_object().unwrap().keys();
    for key in keys("configuration").chain(keys("case")) {
        assert!(manual.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn a_published_chart_needs_no_repository() {
    let workspace = Workspace::new();
    for version in ["1.2.3", "1.3.0", "1.3.1", "2.0.0-rc.1"] {
        workspace.write(&format!("copy/{version}/Chart.yaml"), chart("app", version));
    }
    let forms = [
        ("oci", "--chart oci://charts.example.invalid/app"),
        ("https", "--repo https://charts.example.invalid --chart app"),
    ];
    for (scheme, chart) in forms {
        let line = format!("upgrade --dry-run {chart} --source {scheme}://charts.example.invalid=copy");
        workspace.run(&format!("{line} --from 1.2.3 --to 1.3.0")).exits(3).says("/app from 1.2.3 to 1.3.0.");
        workspace.run(&format!("{line} --from previous-minor")).exits(3).says("from 1.2.3 to 1.3.1.");
        workspace.run(&line).exits(3).says("from 1.3.0 to 1.3.1.");
        workspace.run(&format!("{line} --from 0.9.0")).exits(2).says("0.9.0");
    }
    workspace.run("upgrade --chart oci://charts.example.invalid/app:1.3.0").exits(2).says("--from and --to");
}

#[test]
fn each_case_has_its_own_verdict_at_the_gate_and_can_be_run_again() {
    let workspace = with_two_cases();
    workspace.write("upgauge.yaml", TWO_CASES.replace(", rollback: true", ""));
    run(&workspace, "upgrade --out out").exits(1).says("too large");
    let summary = read(&workspace, "out/summary.md");
    for part in ["The upgrade failed", "small: passed", "large: failed", "too large", "Simulated"] {
        assert!(summary.contains(part), "{summary}");
    }
    workspace.run("report out/upgrade/large --out again/page.html").exits(1);
    for page in ["again/page.html", "out/upgrade/large/report.html"] {
        let page = read(&workspace, page);
        assert!(page.contains("too large") && page.contains("What changed"), "{page}");
    }
    workspace.write("out/required.txt", "upgrade/small\nupgrade/large\n");
    let gate = workspace.run("gate out --allow-stand-in --require out/required.txt --out again/gate");
    gate.exits(1).says("1 of 2 case(s)").says("upgrade/large");

    workspace.write("upgauge.yaml", format!("{TWO_CASES}# Edited.\n"));
    let again =
        workspace.run("repro out/upgrade/small --out again/run").exits(0).says("The verdict recurred");
    again.says("an input differs from the first run's: --config");
    assert!(!workspace.path("again/run/upgrade/large").exists());
}
