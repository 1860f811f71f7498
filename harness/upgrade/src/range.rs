//! Version ranges as Helm and Flux write them.

use semver::{Version, VersionReq};
use upgauge_model::versions;

/// The item with the highest version in the range. An empty range takes any release.
pub fn highest<T>(range: &str, candidates: impl IntoIterator<Item = (String, T)>) -> Option<(String, T)> {
    let fitting = candidates.into_iter().filter_map(|(version, item)| {
        let parsed = versions::parse(&version).filter(|parsed| fits(range, parsed))?;
        Some((parsed, (version, item)))
    });
    fitting.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, found)| found)
}

fn fits(range: &str, version: &Version) -> bool {
    range.split("||").any(|alternative| {
        let alternative = match alternative.split_once(" - ") {
            Some((low, high)) => format!(">={low} <={high}"),
            None => alternative.to_owned(),
        };
        let (mut comparators, mut operator) = (Vec::new(), String::new());
        for word in alternative.split([' ', ',']).filter(|word| !word.is_empty()) {
            let (signs, number) = word.split_at(word.find(|c| !"<>=~^!".contains(c)).unwrap_or(word.len()));
            operator += signs;
            if !number.is_empty() {
                comparators.push((std::mem::take(&mut operator), number.trim_start_matches('v')));
            }
        }
        // A range that names any pre-release takes all of them; Cargo's rule is narrower.
        let takes_all = comparators.iter().any(|(_, number)| number.contains('-'));
        let holds = |(operator, number): &(String, &str)| {
            let sign = match operator.as_str() {
                "" | "!=" if number.starts_with(['*', 'x', 'X']) => "",
                "" | "!=" => "=",
                sign => sign,
            };
            let requirement = VersionReq::parse(&format!("{sign}{number}"));
            requirement.is_ok_and(|mut requirement| {
                let (major, minor, patch) = (version.major, version.minor, version.patch);
                requirement
                    .comparators
                    .extend(format!(">={major}.{minor}.{patch}-0").parse().ok().filter(|_| takes_all));
                requirement.matches(version) != (operator == "!=")
            })
        };
        comparators.iter().all(holds) && (takes_all || version.pre.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_helm_reads_them() {
        let all = ["1.2.3", "1.2.9", "v1.10.0", "2.0.0", "2.1.0-rc.1"];
        for (range, expected) in [
            ("", Some("2.0.0")),
            ("*", Some("2.0.0")),
            ("1.2.3", Some("1.2.3")),
            ("v1.2", Some("1.2.9")),
            ("1.x", Some("v1.10.0")),
            (">= 1.0.0 <2.0.0, != 1.10.0", Some("1.2.9")),
            ("1.0 - 1.2.5 || 3.x", Some("1.2.3")),
            (">=1.0.0-alpha", Some("2.1.0-rc.1")),
            ("3.0.0", None),
        ] {
            let found = highest(range, all.map(|version| (version.to_owned(), ())));
            assert_eq!(found.as_ref().map(|(version, ())| version.as_str()), expected, "{range}");
        }
    }
}
