//! Files as people save them, and files past the limits.

use serde_json::json;
use upgauge_model::scenario::{Options, is_scenario};
use upgauge_model::yaml;

use crate::project::{CONFIG_MAP, Project, applied, applying};

const CLEAN: &str = "upgauge: 1\nname: größe\ndescription: |\n  One\n  two\nsteps:\n  - soak: 90s\n\
                     checks:\n  - name: c\n    state: {object: Pod, always: {}}\n";

#[test]
fn every_way_of_saving_gives_the_same_scenario() {
    let load = |bytes: &[u8]| {
        let project = Project::empty().file("scenario.yaml", bytes).file("other.yaml", bytes);
        assert!(is_scenario(project.path("other.yaml")));
        project.scenario()
    };
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    let marked = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
    let variants = [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        CLEAN.replace('\n', "\r").into_bytes(),
        format!("%YAML 1.2\n---\n# nothing\n---\n{CLEAN}...\n---\n").into_bytes(),
        CLEAN.replace("90s", "1m30s").into_bytes(),
        CLEAN.replace("90s", "1.5m").into_bytes(),
        format!(
            "x-base: &base {{object: Pod, always: {{A: true}}}}\n{}",
            CLEAN.replace("object: Pod", "<<: *base")
        )
        .into_bytes(),
    ];
    for variant in variants {
        assert_eq!(load(&variant), load(CLEAN.as_bytes()));
    }
}

#[test]
fn manifests_are_read_as_kubectl_reads_them_except_for_versions() {
    let data = "data: [0644, 0x10, 1_000, -1.5, 1e3, 1.0, 1.10, 1.2.3, yes, 'yes', !!str 1, ~, '', .inf, 08x, {'<<': 1}]";
    let expected = json!([420, 16, 1000, -1.5, 1000.0, 1.0, "1.10", "1.2.3", true, "yes", "1", null, "", ".inf", "08x", {"<<": 1}]);
    assert_eq!(applied(&applying("", format!("{CONFIG_MAP}{data}")).plan())["data"], expected);
}

#[test]
fn damaged_text_is_refused_on_its_line() {
    for damage in [&b"data: \xe9\n"[..], b"\0data: {}\n", "\u{a0}\u{a0}data: {}\n".as_bytes()] {
        assert_eq!(applying("", [CONFIG_MAP.as_bytes(), damage].concat()).problem().line, 4);
    }
}

#[test]
fn files_past_the_limits_are_refused() {
    let chain = |link: fn(usize) -> String, length| {
        (1..length).fold("a0: &a0 [x]\n".to_owned(), |text, n| text + &link(n))
    };
    let table = [
        ("#".repeat(5 << 20), "larger than 4 MiB"),
        (format!("[{}]", "a,".repeat(1_000_000)), "more than 200000 commas"),
        ("[".repeat(100_000), "deeper than 100"),
        ("- ".repeat(100_000), "deeper than 100"),
        (chain(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1), 60), "more than 200000"),
        (chain(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1), 200), "deeper than 100"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(200)), "more than 16 MiB"),
        ("a: &a [*a]".to_owned(), "its own anchor"),
    ];
    for (text, cause) in table {
        let problem = applying("", text).problem();
        assert!(problem.cause.contains(cause), "{problem}");
    }
}

#[test]
fn parameters_and_matrices_cannot_multiply_without_end() {
    let link = |n: usize| format!("  p{n}: {{default: '{}'}}\n", format!("${{p{}}}", n - 1).repeat(10));
    let links: String = (1..10).map(link).collect();
    let text =
        format!("parameters:\n  p0: {{default: {}}}\n{links}steps: [{{soak: '${{p9}}'}}]", "x".repeat(1000));
    assert!(Project::new(&text).problem().cause.contains("expands to more than"));
    let axis = format!("{:?}", Vec::from_iter(0..20));
    let matrix =
        format!("parameters: {{a: {{}}, b: {{}}}}\ncases: [{{name: m, matrix: {{a: {axis}, b: {axis}}}}}]");
    assert!(Project::new(&matrix).problem().cause.contains("at most 256 cases"));
}

#[test]
fn no_expression_overflows_the_stack() {
    let load = |cel: String| {
        Project::new(&format!("steps: [{{wait: {{object: A, until: {{cel: '{cel}'}}}}}}]"))
            .load(&Options::default())
    };
    let nested = |depth| format!("{}true{}", "a.f(".repeat(depth), ")".repeat(depth));
    assert!(load(nested(16)).is_ok() && load(nested(17)).is_err());
    assert!(load(format!("{}1", "1+".repeat(2000))).is_err());
    assert!(load(format!("{}1", "a?b:".repeat(1000))).is_err());
}

#[test]
fn links_in_a_chart_are_followed_but_not_in_circles() {
    let project = Project::new("steps: [{apply: {chart: chart, artifact: a/b}}]")
        .file("chart/Chart.yaml", "name: a")
        .file("shared/a", "x");
    std::os::unix::fs::symlink("../shared", project.path("chart/templates")).unwrap();
    assert_eq!(crate::project::actions(&project.plan())[0]["publish"][0]["files"]["templates/a"], "eA==");
    std::os::unix::fs::symlink("../chart", project.path("shared/back")).unwrap();
    assert!(project.problem().cause.contains("leads back"));
}

#[test]
fn scenarios_are_told_from_their_neighbours() {
    let table = [
        ("upgauge: 1\nsteps: [", true),
        (r#"{"upgauge": 1}"#, true),
        ("steps: []\nchecks: []", true),
        ("upgauge: 1\nversions: [", false),
        ("data:\n  upgauge: 1", false),
        ("{{ if .Values.x }}", false),
    ];
    for (text, expected) in table {
        assert_eq!(is_scenario(Project::empty().file("a.yaml", text).path("a.yaml")), expected, "{text}");
    }
}

#[test]
fn machine_made_yaml_drops_empty_documents_and_reports_damage() {
    assert_eq!(yaml::documents("---\n---\na: 1\n---\n# none\n").unwrap(), [json!({"a": 1})]);
    assert!(yaml::documents("a: [").is_err());
}
