//! The files that `upgauge init` writes.

use serde_json::Value;

use super::catalogue::CheckDefinition;
use super::schema::schema_with;

/// Each file's path below the scenario's folder, and its text.
pub fn starter(name: &str) -> Vec<(String, String)> {
    starter_with(name, &[])
}

/// Its schema describes these default checks.
pub fn starter_with(name: &str, checks: &[CheckDefinition]) -> Vec<(String, String)> {
    let scenario = include_str!("starter/scenario.yaml").replacen("NAME", &Value::from(name).to_string(), 1);
    let schema = format!("{:#}\n", schema_with(checks));
    let files = [
        ("scenario.yaml", scenario.as_str()),
        ("release.yaml", include_str!("starter/release.yaml")),
        ("chart/Chart.yaml", include_str!("starter/chart/Chart.yaml")),
        ("chart/templates/deployment.yaml", include_str!("starter/chart/templates/deployment.yaml")),
        ("schema.json", &schema),
    ];
    files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect()
}
