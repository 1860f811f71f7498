//! The manual agrees with the product, and with itself.

mod reference;
#[allow(dead_code, reason = "only its reader is used here")]
#[path = "../upgrades/stored.rs"]
mod stored;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use upgauge_model::yaml;

use self::support::{Workspace, repository};

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "docs/checks", "docs/reference"];
    let files = folders.iter().flat_map(|folder| fs::read_dir(repository(folder)).unwrap());
    files
        .map(|file| file.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// What is outside a page's blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// As GitHub makes them of headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor)) {
                broken.push(format!("{}: {link}", page.file_name().unwrap().display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_default_check_has_a_page_whose_waiver_works() {
    let mut tried = 0;
    for check in upgauge_check::default_checks() {
        let page = fs::read_to_string(repository(&format!("docs/checks/{}.md", check.name))).unwrap();
        let (_, waiving) = page.split_once("\n## Waiving it\n").expect(check.name);
        let Some((_, block)) = waiving.split_once("```yaml\n") else { continue };
        let list = block.split_once("```").unwrap().0;
        let workspace = Workspace::new();
        workspace
            .write("waivers.yaml", list)
            .write("upgauge.yaml", "upgauge: 1\ndefaults: {waivers: waivers.yaml}");
        workspace.run("lint upgauge.yaml").exits(0);

        let Some((_, link)) = page.split_once("](../../fixtures/upgrades/") else { continue };
        let case = repository("fixtures/upgrades").join(link.split_once(')').unwrap().0);
        let mut recording = stored::read(&case.join("new.jsonl.gz"));
        recording.header.spec.waivers =
            serde_json::from_value(yaml::documents(list).unwrap().remove(0)).unwrap();
        let result = upgauge_check::judge(&recording);
        let judged = support::check(&result, check.name);
        assert!(judged.findings.is_empty() && !judged.waived.is_empty(), "{judged:#?}");
        tried += 1;
    }
    assert!(tried >= 8, "only {tried} pages name a stored recording");
}
