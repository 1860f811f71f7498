//! The binary that comes out of an image is the one that a container would see.

use std::fs;

use upgauge_tools::{HelmController, Options, Program};

use crate::machine::{Machine, assert_says};
use crate::registry::Entry::{self, File, Folder, HardLink, Symlink};
use crate::registry::{Registry, layer};

const BINARY: &str = "usr/local/bin/helm-controller";
const OLD: &[Entry] = &[File(BINARY, "old")];

async fn extract(registry: &Registry, layers: &[&[Entry<'_>]]) -> Result<String, String> {
    let machine = Machine::new();
    registry
        .push(
            "fluxcd/helm-controller",
            "v1.0.0",
            &layers.iter().map(|entries| layer(entries)).collect::<Vec<_>>(),
        )
        .await;
    let options =
        registry.mirrored(Options { helm_controller: HelmController::Upstream, ..machine.flux("v1.0.0") });
    let tool = machine.ensure(&options, Program::HelmController).await.map_err(|error| error.to_string())?;
    Ok(fs::read_to_string(tool.path).unwrap())
}

#[tokio::test]
async fn upper_layers_win_and_links_are_followed() {
    let registry = Registry::start().await;
    let images: [&[&[Entry]]; 7] = [
        &[OLD, &[File("./usr/local/bin/helm-controller", "new")], &[Folder("./"), Folder("usr/local/bin/")]],
        &[OLD, &[File("usr/local/bin/.wh.helm-controller", "")], &[File(BINARY, "new")]],
        &[OLD, &[File(BINARY, "new"), File("usr/local/.wh..wh..opq", "")]],
        &[&[File(BINARY, "new")], &[File("usr/local/bin/.wh.helm", ""), File("usr/lib/.wh..wh..opq", "")]],
        &[&[File("opt/real", "old"), Symlink(BINARY, "../../../opt/real")], &[File("opt/real", "new")]],
        &[&[File("opt/real", "new"), HardLink(BINARY, "opt/real")], &[File("opt/real", "old")]],
        &[&[Symlink("usr/local", "/opt"), File("opt/bin/helm-controller", "old")], &[File(BINARY, "new")]],
    ];
    for (number, layers) in images.into_iter().enumerate() {
        assert_eq!(extract(&registry, layers).await.as_deref(), Ok("new"), "image {number}");
    }
}

#[tokio::test]
async fn what_an_upper_layer_hides_is_not_extracted() {
    let registry = Registry::start().await;
    for hiding in [
        File("usr/local/bin/.wh.helm-controller", ""),
        File("usr/.wh.local", ""),
        File("usr/local/bin/.wh..wh..opq", ""),
        File(".wh..wh..opq", ""),
        File("usr/local", "a file in place of the folder"),
        Folder(BINARY),
    ] {
        assert_says(&extract(&registry, &[OLD, &[hiding]]).await.unwrap_err(), &["has no file"]);
    }
}

#[tokio::test]
async fn an_archive_cannot_reach_outside_itself() {
    let (registry, outside) = (Registry::start().await, Machine::new());
    let victim = outside.path("file");
    fs::write(&victim, "untouched").unwrap();
    let (victim, folder) = (victim.to_str().unwrap(), outside.root.path().to_str().unwrap());
    let climbing = format!("../../../../../../../..{victim}");
    for (entry, cause) in [
        (File(&climbing, "written"), "escapes the archive"),
        (HardLink(BINARY, &climbing), "escapes the archive"),
        (Symlink(BINARY, &climbing), "has no file"),
        (Symlink(BINARY, victim), "has no file"),
        (Symlink(BINARY, "helm-controller"), "loop of links"),
    ] {
        assert_says(&extract(&registry, &[OLD, &[entry]]).await.unwrap_err(), &[cause]);
    }
    let through = [Symlink("out", folder), File("out/file", "written"), File(victim, "written")];
    assert_eq!(extract(&registry, &[OLD, &through]).await.as_deref(), Ok("old"));
    assert_eq!(fs::read_to_string(victim).unwrap(), "untouched");
}
