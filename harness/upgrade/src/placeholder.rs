//! The values that stand for what upgauge cannot know.

/// By the last word of a name. The API server refuses `stub` as a number, a quantity or an address.
const TYPED: [(&[&str], &str); 5] = [
    (&["port"], "8080"),
    (&["replicas", "count"], "1"),
    (&["size", "capacity"], "1Gi"),
    (&["ip", "addr", "vip"], "192.0.2.1"),
    (&["cidr"], "192.0.2.0/24"),
];

pub const PLAIN: &str = "stub";
pub const DOCUMENT: &str = "{}";

/// For a variable, or for an entry of a Secret or a ConfigMap.
pub fn value(name: &str) -> &'static str {
    let name = name.to_lowercase();
    if [".yaml", ".yml", "json"].iter().any(|ending| name.ends_with(ending)) {
        return DOCUMENT;
    }
    let last = name.rsplit(['_', '-', '.']).next().unwrap_or_default();
    TYPED.into_iter().find(|(words, _)| words.contains(&last)).map_or(PLAIN, |(_, value)| value)
}
