//! Each mistake gives one problem, on its line, that names its cause.

use upgauge_model::scenario::Options;

use crate::project::{Project, applying};

#[test]
fn each_mistake_gives_one_problem() {
    let table = [
        ("timescale: 60", 1, "did you mean `timeScale`?"),
        ("name: a\ndescription:\u{a0}b", 2, "no-break space"),
        ("```yaml", 1, "code fence"),
        ("upgauge: 2", 1, "unknown format"),
        ("name: ../up", 1, "cannot be a name"),
        ("name: a\nname: b", 2, "duplicate key `name`"),
        ("steps:\n\t- soak: 1m", 2, "a tab indents"),
        ("steps:\n  - soak: 1m\n\tas: a", 3, "a tab indents"),
        ("steps:\n  - soak: 90", 2, "`90` has no unit"),
        ("steps:\n  - sok: 1m", 2, "did you mean `soak`?"),
        ("steps:\n  - {soak: 1m, fault: undo}", 2, "not both"),
        ("steps:\n  - {soak: ${x}}", 2, "quote a value"),
        ("steps:\n  - soak: ${nope}", 2, "unknown parameter `nope`"),
        ("steps:\n  - {soak: 1h, deadline: 1m}", 2, "shorter than the soak"),
        ("steps:\n  - {soak: 1m, as: a, repeat: 2}", 2, "defined twice"),
        ("steps:\n  - apply: absent.yaml", 2, "does not exist"),
        ("steps:\n  - apply: builtin:../x", 2, "leads out"),
        ("steps:\n  - apply: {delete: {kind: Pod, name: }}", 2, "found nothing"),
        ("steps:\n  - apply: {delete: deployment/a}", 2, "is not a kind"),
        ("steps:\n  - apply: {chart: ., artifact: a/b}", 2, "has no Chart.yaml"),
        ("steps:\n  - apply: {commit: a, write: {../x: scenario.yaml}}", 2, "not a path inside"),
        ("steps:\n  - apply: {commit: a, remove: [.git/config]}", 2, "not a path inside"),
        ("steps:\n  - apply: {commit: a, tag: --force}", 2, "a git tag"),
        ("steps:\n  - deploy: 1.0.0", 2, "needs a platform"),
        ("platform: reference\nsteps:\n  - deploy: 7", 3, "has 1.0.0, 1.1.0"),
        ("steps:\n  - exec: rm -rf x", 2, "a list of words"),
        ("steps:\n  - simulate: {jobs: {namespace: a}, outcome: hang}", 2, "belong to no Job"),
        ("steps:\n  - fault: {git: a}", 2, "needs `delay`"),
        ("steps:\n  - wait: {object: Pod, until: {cel: 'a =='}}", 2, "does not compile"),
        ("steps:\n  - wait: {object: Pod, until: {Ready: maybe}}", 2, "a condition's status"),
        ("checks: []", 1, "has no checks"),
        ("checks:\n  - {name: c, hold: {release: a, totl: 1m}}", 2, "did you mean `total`?"),
        ("checks:\n  - {name: c, hold: {release: a, dutyCycle: 0.95}}", 2, "a percentage"),
        ("checks:\n  - {name: c, hold: {release: a, total: {min: 2m, max: 1m}}}", 2, "greater than"),
        ("checks:\n  - {name: c, hold: {release: a, total: 1m, since: x}}", 2, "unknown moment `x`"),
        ("checks:\n  - {name: c, count: {revisions: a}}", 2, "a limit is needed"),
        ("checks:\n  - {name: c, state: {object: Pod, never: {}, within: 1m}}", 2, "does not go with"),
        ("checks:\n  - {name: c, unchanged: {object: Pod, fields: 'a[*]'}}", 2, "not a field path"),
        (
            "checks:\n  - {name: c, unchanged: {object: A}}\n  - {name: c, unchanged: {object: B}}",
            3,
            "two checks",
        ),
        (
            "moments:\n  a: {object: A, since: b, changes: x}\n  b: {object: A, since: a, changes: x}",
            2,
            "a -> b -> a",
        ),
        ("cases: [{name: a, fails: [d], because: x}]", 1, "no check `d`"),
        ("cases: [{name: a, fails: [c]}]", 1, "needs `because`"),
        ("cases: [{name: a, because: x}]", 1, "belongs to a control"),
        (
            "cases: [{name: a, fails: c, because: x}]\nchecks: [{name: c, warn: true, unchanged: {object: A}}]",
            1,
            "only warns",
        ),
        ("cases:\n  - name: a\n  - name: A", 3, "two cases"),
        ("cases: [{name: a, with: {p: 1}}]", 1, "unknown parameter `p`"),
        ("parameters: {p: {}}\ncases: [{name: a}]", 2, "does not set `p`"),
        ("parameters: {p: {values: [a]}}\ncases: [{name: a, with: {p: b}}]", 2, "not a value of `p`"),
        ("parameters: {p: {default: '${p}'}}\nsteps: [{soak: '${p}'}]", 1, "defined by itself"),
        ("steps: [{soak: 1m}, {soak: 1m, when: {case: typo}}]", 1, "not a value of `case`"),
        ("images: [{image: a, path: absent}]", 1, "does not exist"),
        ("images: [{image: a, fixture: fake-cdi, env: {A: '{prot:x}'}}]", 1, "did you mean `port`?"),
        ("images: [{image: a, fixture: fake-cdi, env: {A: '{service:a:80}'}}]", 1, "NAMESPACE/NAME:PORT"),
    ];
    let mut wrong = Vec::new();
    for (text, line, cause) in table {
        let problems = Project::new(text).load(&Options::default()).expect_err(text);
        if problems.len() != 1 || problems[0].line != line || !problems.to_string().contains(cause) {
            wrong.push(format!("{text}\n{problems}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn all_problems_come_at_once_and_once_for_all_cases() {
    let text = "nam: x\nsteps:\n  - soak: 5\n  - apply: absent.yaml\nchecks:\n  - {name: c, hold: {release: a//b, total: 1}}\n\
                cases: [{name: a}, {name: b}]";
    let problems = Project::new(text).load(&Options::default()).unwrap_err();
    assert_eq!(
        problems.iter().map(|problem| problem.line).collect::<Vec<_>>(),
        [1, 3, 4, 6, 6],
        "{problems}"
    );
}

#[test]
fn a_removed_flux_version_names_its_replacement() {
    let problem = applying(
        "",
        "kind: GitRepository\napiVersion: source.toolkit.fluxcd.io/v1beta2\nmetadata: {name: a}",
    )
    .problem();
    assert!(problem.file.ends_with("objects.yaml") && problem.line == 2);
    assert!(problem.cause.ends_with("use source.toolkit.fluxcd.io/v1"));
}

#[test]
fn a_problem_shows_its_line_and_cannot_drive_a_terminal() {
    let project = Project::new("steps:\n  - soak: \"\\e[2J\u{202e}\"");
    let expected = format!(
        "{}:2:11: `\u{fffd}[2J\u{fffd}` is not a duration\n  |   - soak: \"\\e[2J\u{fffd}\"\n  |           ^\n  \
         hint: write a duration such as 90s, 1m30s or 1.5h",
        project.path("scenario.yaml").display()
    );
    assert_eq!(project.problem().to_string(), expected);
}
