//! The files that `upgauge init` writes.

use serde_json::Value;

/// Each file's path below the scenario's folder, and its text.
pub fn starter(name: &str) -> Vec<(String, String)> {
    let scenario = include_str!("starter/scenario.yaml").replacen("NAME", &Value::from(name).to_string(), 1);
    let schema = format!("{:#}\n", super::schema());
    let files = [
        ("scenario.yaml", scenario.as_str()),
        ("release.yaml", include_str!("starter/release.yaml")),
        ("chart/Chart.yaml", include_str!("starter/chart/Chart.yaml")),
        ("chart/templates/deployment.yaml", include_str!("starter/chart/templates/deployment.yaml")),
        ("schema.json", &schema),
    ];
    files.into_iter().map(|(path, text)| (path.to_owned(), text.to_owned())).collect()
}
