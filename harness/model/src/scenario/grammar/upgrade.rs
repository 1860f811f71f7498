//! The keys of the steps that take a repository from one ref to another.

use super::Shape::{Boolean, Duration, Either, List, Map, Several, Text, Word};
use super::{ANY_MAP, OBJECTS, Shape, Table, optional, required, table};

pub const PHASES: &[&str] = &["install", "upgrade", "second-render"];

const MANIFESTS: Shape = Several(&Either(&[Text, ANY_MAP]));

pub static DISARM: Table = table(
    "a disarm",
    &[&[
        optional(
            "redirects",
            List(&Shape::Table(&REDIRECT)),
            "Where sources are sent. Any other gets nothing.",
        ),
        optional(
            "leaveOut",
            Map(&List(&OBJECTS)),
            "What a Kustomization, as NAMESPACE/NAME, must not apply.",
        ),
        optional("absent", List(&OBJECTS), "What no dependsOn or healthChecks waits for."),
        optional(
            "real",
            List(&OBJECTS),
            "On kind, the releases and Kustomizations whose pods are real. Others are then simulated.",
        ),
        optional("unattended", List(&Text), "The kinds, as Kind.group, that no healthCheckExprs waits for."),
        optional("undecrypted", List(&Text), "The Kustomizations that fail on what was a SOPS file."),
        optional("variables", Map(&Map(&Text)), "Values for the postBuild of a Kustomization."),
        optional(
            "generated",
            List(&Text),
            "The served charts that stand for an ArtifactGenerator's artifacts.",
        ),
        optional(
            "secrets",
            MANIFESTS,
            "Secrets that Flux will apply, whose values are hidden from the start.",
        ),
        optional("assumed", List(&Text), "What the report lists as assumed."),
        optional("disarmed", List(&Text), "What the report lists as disarmed, besides what this step does."),
        optional(
            "untested",
            List(&Text),
            "Parts of the change that are left out. The case then cannot pass.",
        ),
    ]],
);

pub static REDIRECT: Table = table(
    "a redirect",
    &[&[
        required(
            "source",
            Text,
            "Its kind, its URL and any ref, as in GitRepository example.com/a/b tag v1.",
        ),
        required("url", Text, "Such as ${url:git}/NAME; for an OCIRepository, the NAME in files' v2/NAME."),
        optional("ref", ANY_MAP, "Takes the place of spec.ref."),
    ]],
);

pub static SERVE: Table = table(
    "a ref",
    &[&[
        required("version", Text, "Its name in reports."),
        optional("repositories", Map(&Text), "For each ${url:git}/NAME, the folder that its main now is."),
        optional(
            "files",
            Text,
            "A folder whose origin is served at ${url:origin}, and its v2 as a registry.",
        ),
        optional("charts", Map(&Text), "For each ExternalArtifact, as NAMESPACE/NAME, its folder."),
        optional("keepVersions", Boolean, "Flux adds no digest to those charts' versions."),
        optional("manifests", MANIFESTS, "Applied last."),
        optional("canary", Boolean, "Adds a release for each helm-controller, which settle keeps asking."),
        optional(
            "changed",
            Boolean,
            "Whether it was expected to differ from the ref before; true when unset.",
        ),
    ]],
);

pub static SETTLE: Table = table(
    "a settle",
    &[&[
        required("phase", Word(PHASES), "second-render first forces every Ready release to upgrade."),
        optional("within", Duration, "When it gives up and the run goes on; 20m when unset. 3m are added."),
        optional("killController", Boolean, "In an upgrade, the first Helm action loses its controller."),
    ]],
);
