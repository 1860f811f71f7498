//! The outline of scenario and platform files.

use super::Shape::{Anything, Boolean, Duration, Either, Integer, List, Map, Number, Several, Text, Word};
use super::{
    ANY_MAP, CHECKS, CONDITIONAL, Field, MOMENT, STEP, Shape, Table, alternative, optional, required, table,
};

pub const NEEDS: &[&str] = &["upstream", "local"];
pub const CONTROLLERS: &[&str] = &["source", "kustomize", "helm"];
pub const FIXTURES: &[&str] = &["fake-cdi", "reference-platform"];
pub const FIDELITIES: &[&str] = &["user", "upstream", "stand-in", "fake", "simulated"];

static EVERY_FILE: &[Field] = &[
    required("upgauge", Integer, "The version of the language: 1."),
    optional("description", Text, "One sentence for lists and reports."),
    optional(
        "flux",
        Shape::Table(&FLUX),
        "How Flux is installed. A scenario's is merged over its platform's.",
    ),
    optional(
        "images",
        List(&Shape::Table(&IMAGE)),
        "Programs that run in place of images. The first that fits is used.",
    ),
];

const PER_CASE: &[Field] = &[
    optional("timeScale", Number, "Timeouts, delays and budgets are divided by this."),
    optional(
        "needs",
        Several(&Word(NEEDS)),
        "Without upstream's helm-controller, or the local cluster, the case is skipped.",
    ),
];

pub static SCENARIO: Table = Table {
    what: "a scenario",
    extensible: true,
    groups: &[
        &[
            required("name", Text, "Also the name of the folder of its results."),
            optional("platform", Text, "reference, or the path of a platform file."),
            optional(
                "parameters",
                Map(&Shape::Table(&PARAMETER)),
                "What cases and --set may choose, used as ${name}.",
            ),
            optional(
                "nodes",
                Integer,
                "How many nodes there are. When unset, one is added whenever a pod has none.",
            ),
            required("steps", List(&Shape::Table(&STEP)), "What is done to the cluster, in order."),
            optional(
                "moments",
                Map(&Shape::Table(&MOMENT)),
                "Moments that are found in the recording afterwards.",
            ),
            required("checks", List(&Shape::Tables(CHECKS)), "What the recording is judged by."),
            optional("failOnWarning", Boolean, "A warning fails a case."),
            optional(
                "waivers",
                Either(&[Text, List(&Shape::Table(&WAIVER))]),
                "Findings that are accepted, or a file of them.",
            ),
            optional("cases", List(&Shape::Table(&CASE)), "Without any, there is one named default."),
        ],
        EVERY_FILE,
        PER_CASE,
    ],
};

pub static WAIVER: Table = table(
    "a waiver",
    &[&[
        required("check", Shape::DefaultCheck, "The default check that finds it."),
        required("object", Text, "Kind/namespace/name, in which * stands for any text."),
        optional("field", Text, "Only the findings about this field or value."),
        required("reason", Text, "Why it is accepted."),
        optional("expires", Text, "The last day on which it holds, as YYYY-MM-DD in UTC."),
    ]],
);

pub static PARAMETER: Table = table(
    "a parameter",
    &[&[
        optional("default", Anything, "Without one, every case must set the parameter."),
        optional("description", Text, "What it means."),
        optional("values", List(&Anything), "The only values that it may take."),
    ]],
);

pub static CASE: Table = table(
    "a case",
    &[
        &[
            required("name", Text, "Also the name of the folder of its results."),
            optional("description", Text, "The scenario's when unset."),
            optional("with", ANY_MAP, "Values of parameters."),
            optional("matrix", Map(&List(&Anything)), "One case for each combination of these values."),
            optional("fails", Several(&Text), "Makes it a control, which must fail exactly these checks."),
            optional("because", Text, "Text that a control's failure must contain."),
        ],
        PER_CASE,
    ],
);

pub static FLUX: Table = table(
    "a Flux setup",
    &[&[
        optional("version", Text, "The run's own when unset."),
        optional(
            "controllers",
            Several(&Word(CONTROLLERS)),
            "The controllers to start; helm-controller always is.",
        ),
        optional("workers", Integer, "Of the main helm-controller."),
        optional("shards", Map(&Integer), "More helm-controllers, with the workers of each."),
        optional("featureGates", Map(&Boolean), "Of every helm-controller."),
        optional("requeueDependency", Duration, "How often a dependency is looked at again; 30s when unset."),
        optional("offline", Boolean, "On the local cluster, the controllers reach nothing but loopback."),
        optional("args", Map(&Several(&Text)), "More flags, by controller."),
    ]],
);

pub static IMAGE: Table = table(
    "an image mapping",
    &[
        &[
            required("image", Text, "NAME for every tag or NAME:TAG for one, where * stands for anything."),
            alternative("fixture", Word(FIXTURES), "A program inside upgauge."),
            alternative("path", Text, "A program that exists."),
            alternative("build", Shape::Table(&BUILD), "A program that is built before any cluster starts."),
            optional("flags", Map(&Text), "Flags to set, or with null to drop."),
            optional("env", Map(&Text), "Variables to set."),
            optional(
                "isolated",
                Boolean,
                "On the local cluster it gets a network of its own, and keeps its ports.",
            ),
        ],
        CONDITIONAL,
    ],
);

pub static BUILD: Table = table(
    "a build",
    &[&[
        required("command", List(&Text), "Run in this file's folder, without a shell."),
        required("output", Text, "Where the command leaves the program."),
    ]],
);

pub static PLATFORM: Table = Table {
    what: "a platform",
    extensible: true,
    groups: &[
        &[
            required("platform", Text, "Its name in reports."),
            optional("fidelity", Word(FIDELITIES), "How close it is to the real thing; user when unset."),
            required(
                "versions",
                Several(&Text),
                "What deploy may name. Each is ${version} in this file and its manifests.",
            ),
            optional("charts", List(&Shape::Table(&PLATFORM_CHART)), "Published first."),
            optional(
                "manifests",
                List(&Either(&[Text, Shape::Table(&PLATFORM_MANIFEST)])),
                "Applied in order.",
            ),
        ],
        EVERY_FILE,
    ],
};

pub(super) const PUBLISHED: &[Field] = &[
    required("artifact", Text, "NAMESPACE/NAME of the ExternalArtifact."),
    optional("version", Text, "Replaces version and appVersion in Chart.yaml."),
];

pub static PLATFORM_CHART: Table =
    table("a platform's chart", &[&[required("path", Text, "The chart's folder.")], PUBLISHED, CONDITIONAL]);

pub static PLATFORM_MANIFEST: Table =
    table("a platform's manifest", &[&[required("path", Text, "A file, or a folder of them.")], CONDITIONAL]);
