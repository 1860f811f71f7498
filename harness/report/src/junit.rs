//! `junit.xml`, by the Jenkins schema. Whatever closes the gate is a failure or an error, never a skip, since
//! CI servers show a skip as green.

use std::collections::BTreeMap;

use upgauge_model::result::Exit;

use crate::format::plain;
use crate::gate::{Case, Category, Gate};

struct Test {
    name: String,
    category: Category,
    message: String,
    seconds: f64,
    output: Vec<String>,
}

pub fn gate(gate: &Gate) -> String {
    let mut suites: BTreeMap<String, Vec<Test>> = BTreeMap::new();
    for it in &gate.cases {
        suites.entry(it.scenario.clone()).or_default().push(case(it));
    }
    let decision = format!("the gate is {}", gate.decision);
    let warnings = gate.warnings.iter().map(|warning| format!("warning: {warning}"));
    let own = suites.entry("upgauge gate".to_owned()).or_default();
    own.push(Test {
        name: "decision".to_owned(),
        category: gate.causes.iter().map(|cause| cause.category).max().unwrap_or(Category::AsExpected),
        message: decision.clone(),
        seconds: 0.0,
        output: std::iter::once(decision).chain(warnings).collect(),
    });
    own.extend(gate.causes.iter().filter(|cause| cause.case.is_none()).map(|cause| Test {
        name: cause.subject.clone(),
        category: cause.category,
        message: cause.message.clone(),
        seconds: 0.0,
        output: Vec::new(),
    }));

    let mut xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
    xml += &format!("<testsuites name=\"upgauge\" {}>\n", totals(suites.values().flatten()));
    for (name, tests) in &suites {
        xml += &format!("  <testsuite name=\"{}\" {}>\n", text(name), totals(tests.iter()));
        xml.extend(tests.iter().map(|test| element(name, test)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn case(case: &Case) -> Test {
    let checks = case.result.iter().flat_map(|result| &result.checks);
    let checks = checks.map(|check| format!("{} {}: {}", check.verdict, check.name, check.message));
    let waivers =
        case.waivers.values().map(|it| format!("waived {} until {}: {}", it.check, it.expires, it.reason));
    Test {
        name: case.label(),
        category: case.category,
        message: case.reason.clone().unwrap_or_default(),
        seconds: case.result.as_ref().map_or(0.0, |result| result.seconds.max(0.0)),
        output: checks.chain(waivers).collect(),
    }
}

fn tag(category: Category) -> Option<&'static str> {
    category.closes().then(|| if category.exit() == Exit::Failed { "failure" } else { "error" })
}

fn totals<'a>(tests: impl Iterator<Item = &'a Test> + Clone) -> String {
    let count = |name| tests.clone().filter(|test| tag(test.category) == Some(name)).count();
    let (failures, errors) = (count("failure"), count("error"));
    let seconds = tests.clone().fold(0.0, |sum, test| sum + test.seconds);
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{seconds:.3}\"", tests.count())
}

fn element(suite: &str, test: &Test) -> String {
    let Test { name, category, message, seconds, output } = test;
    let mut xml = format!(
        "    <testcase classname=\"{}\" name=\"{}\" time=\"{seconds:.3}\">\n",
        text(suite),
        text(name)
    );
    if let Some(tag) = tag(*category) {
        let (whole, first) = (lines(message.lines()), text(message.lines().next().unwrap_or_default()));
        xml += &format!("      <{tag} type=\"{category}\" message=\"{first}\">{whole}</{tag}>\n");
    }
    if !output.is_empty() {
        xml += &format!("      <system-out>{}</system-out>\n", lines(output.iter().map(String::as_str)));
    }
    xml + "    </testcase>\n"
}

fn lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(text).collect::<Vec<_>>().join("\n")
}

/// Foreign text, for an attribute or an element.
fn text(foreign: &str) -> String {
    let mut safe = String::with_capacity(foreign.len());
    for character in plain(foreign).chars() {
        match character {
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '&' => safe += "&amp;",
            '"' => safe += "&quot;",
            // XML has no way to hold these two.
            '\u{fffe}' | '\u{ffff}' => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    safe
}
