//! What is decided without a request.

use upgauge_sources::{Error, Helm, Settings, ignore, reach};
use upgauge_tools::Program;

use crate::machine::{files, tool};

#[test]
fn ranges_are_read_by_helm() {
    let (helm, all) = (Helm::default(), ["1.2.3", "1.2.9", "v1.10.0", "2.0.0", "2.1.0-rc.1", "latest"]);
    for (range, expected) in [
        ("", "2.0.0"),
        ("1.2.3", "1.2.3"),
        ("v1.2", "1.2.9"),
        ("1.10.0", "v1.10.0"),
        ("~>1.2", "1.2.9"),
        ("=>1.2.4 =<1.10", "v1.10.0"),
        (">= 1.0.0 <2.0.0, != 1.10.0", "1.2.9"),
        ("1.0 - 1.2.5 || 3.x", "1.2.3"),
        (">=1.0.0-alpha", "2.1.0-rc.1"),
    ] {
        assert_eq!(helm.highest(range, &all).unwrap(), expected, "{range}");
    }
    assert!(matches!(helm.highest("3.0.0", &all), Err(Error::Absent(_))));
    assert!(
        matches!(helm.highest("newest", &all), Err(Error::Invalid(why)) if why.contains("improper constraint"))
    );
}

#[test]
fn helmignore_is_read_by_helm() {
    let names = [
        "Chart.yaml",
        "Chart.lock",
        "charts/a/b1.txt",
        "b1.txt",
        "bx.txt",
        "ci/a.yaml",
        "values.schema.json",
    ];
    let mut chart =
        files(&[&names.map(|name| (name, "?"))[..], &[(".helmignore", "b[0-9].txt\nci/\n")]].concat());
    Helm::default().drop_ignored(&mut chart).unwrap();
    let kept = [".helmignore", "Chart.lock", "Chart.yaml", "bx.txt", "charts/a/b1.txt", "values.schema.json"];
    assert_eq!(Vec::from_iter(chart.keys()), kept);
}

#[test]
fn sourceignore_is_matched_by_flux_which_unlike_git_looks_into_an_ignored_folder() {
    let names = ["a/b/c.yaml", "a/b/d/draft.yaml", "a/b/d/top.yaml", "a/b/top.yaml", "a/e.yaml", "f,g.png"];
    let rules =
        [(".sourceignore", "# All but one.\n/*\n!/a/b\n"), ("a/b/.sourceignore", "draft.*\n/top.yaml\n.*\n")];
    let (source, dir) =
        (files(&[&names.map(|name| (name, ""))[..], &rules].concat()), tempfile::tempdir().unwrap());
    let kept = ignore::kept(&tool(Program::Flux), dir.path(), &source, &ignore::rules(&source, "!f,g.png"));
    assert_eq!(Vec::from_iter(kept.unwrap()), ["a/b/c.yaml", "a/b/d/top.yaml", "f,g.png"]);
}

#[test]
fn the_longest_prefix_that_ends_with_a_part_of_the_url_names_the_mirror() {
    let mirrors = [
        ("oci://a.invalid", "oci://m/a"),
        ("oci://a.invalid/b", "oci://m/b/"),
        ("c.invalid/d", "m"),
        ("ssh://", "http://m/"),
    ];
    let settings = Settings {
        mirrors: mirrors.map(|(from, to)| (from.into(), to.into())).into(),
        ..Settings::default()
    };
    for (url, expected) in [
        ("oci://a.invalid/bb", Some("oci://m/a/bb")),
        ("oci://u:p@a.invalid/b/c", Some("oci://m/b/c")),
        ("oci://a.invalid.b.invalid/c", None),
        ("https://c.invalid/d.git", Some("https://m")),
        ("ssh://git@e.invalid/f", Some("http://m/e.invalid/f")),
    ] {
        assert_eq!(settings.mirrored(url).as_deref(), expected, "{url}");
    }
}

#[test]
fn metadata_addresses_are_never_allowed_and_others_unless_loopback_alone_is() {
    for host in [
        "169.254.169.254",
        "0xa9fea9fe",
        "[::ffff:169.254.0.1]",
        "[fd00:ec2::254]",
        "Metadata.Google.Internal.",
    ] {
        assert!(matches!(reach::check(host, false), Err(Error::Metadata(_))), "{host}");
    }
    for host in ["example.invalid", "192.0.2.1", "localhost.example.invalid", "127.0.0.1.example.invalid"] {
        assert_eq!((reach::check(host, false), reach::check(host, true)), (Ok(()), Err(Error::NotLoopback)));
    }
    assert!(["localhost", "127.0.0.2", "[::1]"].iter().all(|host| reach::check(host, true).is_ok()));
}
