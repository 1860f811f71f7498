//! The keys of `upgauge.yaml`.

use super::Shape::{Boolean, Duration, Either, Integer, List, Map, Number, Several, Text};
use super::{Field, Shape, Table, WAIVER, alternative, optional, required, table};

pub static CONFIGURATION: Table = Table {
    what: "a configuration",
    extensible: true,
    groups: &[&[
        required("upgauge", Integer, "The version of the format: 1."),
        optional("flux", Text, "The Flux release to install, in place of the repository's."),
        optional("kubernetes", Text, "The Kubernetes release to run."),
        optional("defaults", Shape::Table(&DEFAULTS), "What holds for every case."),
        optional("cases", Map(&Shape::Table(&UPGRADE)), "The clusters and charts, each under its name."),
    ]],
};

pub static DEFAULTS: Table = table("the defaults", &[SETTINGS]);

pub static UPGRADE: Table = table(
    "a case",
    &[
        &[
            alternative("path", Text, "The folder that Flux syncs, from the top of the repository."),
            alternative(
                "chart",
                Text,
                "A chart's folder, from the top of the repository, or a published chart's URL.",
            ),
            optional("only", Several(&Text), "The Kustomizations to test, with what they need."),
            optional(
                "real",
                Several(&Text),
                "On kind, the releases and Kustomizations that get their real images.",
            ),
            optional("values", Several(&Text), "Files of the chart's values, for both refs."),
            optional("namespace", Text, "The chart's namespace; default when unset."),
        ],
        SETTINGS,
    ],
);

static SETTINGS: &[Field] = &[
    optional("from", Text, "The old ref or version; the merge base when unset."),
    optional("to", Text, "The new ref or version; the working tree when unset."),
    optional("stubs", Several(&Text), "Files of objects that the cluster has and the repository does not."),
    optional("sources", Map(&Text), "For the URL of a remote source, the path of a local copy."),
    optional("mirrors", Map(&Text), "For the start of a URL, what takes its place."),
    optional(
        "waivers",
        Either(&[Text, List(&Shape::Table(&WAIVER))]),
        "Findings that are accepted, or a file of them.",
    ),
    optional("offline", Boolean, "Use the source cache and nothing else."),
    optional("autoStubs", Boolean, "Go on with placeholders for what both refs lack."),
    optional("changed", Boolean, "Test only what differs between the refs."),
    optional("timeScale", Number, "Flux's timeouts and retry intervals are divided by this."),
    optional("nodes", Integer, "The local cluster has exactly this many."),
    optional("canary", Boolean, "Add a canary release; true when unset."),
    optional("secondRender", Boolean, "Force an upgrade of every release at the end; true when unset."),
    optional("freshInstall", Boolean, "Compare with a fresh install of the new ref; true when unset."),
    optional("rollback", Boolean, "Afterwards move back to the old ref, and judge that too."),
    optional("failOnWarning", Boolean, "A warning fails the case."),
    optional("stuckImports", Boolean, "Run the fake CDI, and answer every HTTP import with a 404."),
    optional("slowSource", Duration, "During the upgrade, sources answer this late."),
    optional("killController", Boolean, "Kill helm-controller in the upgrade's first Helm action."),
];
