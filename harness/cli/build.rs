//! Rebuilds the binary when a file that it embeds is added, changed or removed.

fn main() {
    for folder in ["scenarios", "fixtures/cdi/manifests", "fixtures/platform"] {
        println!("cargo::rerun-if-changed=../../{folder}");
    }
}
