//! The keys of steps.

use super::Shape::{Boolean, Duration, Either, Integer, List, Map, Predicate, Several, Tables, Text, Word};
use super::files::PUBLISHED;
use super::upgrade::{DISARM, PHASES, SERVE, SETTLE};
use super::{
    ANY_MAP, CONDITIONAL, FLUX, Field, OBJECTS, OF_ONE_KIND, SUBJECT, Shape, Table, alternative, optional,
    required, table,
};

pub const JOB_OUTCOMES: &[&str] = &["succeed", "fail", "hang"];

pub static STEP: Table = table(
    "a step",
    &[
        &[
            alternative(
                "deploy",
                Either(&[Several(&Text), Shape::Table(&DEPLOY)]),
                "Deploys versions of the platform, or Flux.",
            ),
            alternative(
                "apply",
                Either(&[Several(&Text), Tables(APPLIES)]),
                "Changes objects, publishes a chart or commits.",
            ),
            alternative("simulate", Tables(SIMULATIONS), "Sets a standing rule."),
            alternative(
                "fault",
                Either(&[Word(&["undo"]), Tables(FAULTS)]),
                "Breaks a controller or a source.",
            ),
            alternative("wait", Shape::Table(&WAIT), "Waits for objects to reach a state."),
            alternative(
                "disarm",
                Either(&[Text, Shape::Table(&DISARM)]),
                "Keeps what Flux applies inside the cluster.",
            ),
            alternative(
                "serve",
                Either(&[Text, Shape::Table(&SERVE)]),
                "Puts one ref of a repository before Flux.",
            ),
            alternative(
                "settle",
                Either(&[Word(PHASES), Shape::Table(&SETTLE)]),
                "Waits until Flux has nothing left to try.",
            ),
            alternative(
                "freshInstall",
                List(&ANY_MAP),
                "Steps for a second, new cluster, whose objects are then recorded.",
            ),
            alternative("meanwhile", List(&ANY_MAP), "Steps that run beside those that follow."),
            alternative("soak", Duration, "Lets this much time pass."),
            alternative("exec", List(&Text), "Runs a command with the test kubeconfig, without a shell."),
            optional("as", Text, "Names the moments NAME and NAME.done."),
            optional("title", Text, "For progress and reports."),
            optional("deadline", Duration, "30m when unset. It is scaled, and 60s are added."),
            optional("repeat", Integer, "Does the step this many times, with ${i} counting from 1."),
        ],
        CONDITIONAL,
    ],
);

pub static DEPLOY: Table = table(
    "a deploy",
    &[&[
        alternative("version", Several(&Text), "A version of the platform."),
        alternative("versions", Several(&Text), "Versions, one after another."),
        alternative("flux", Shape::Table(&FLUX), "Changes to the current setup of Flux."),
        optional("wait", Boolean, "Until everything is ready; true when unset."),
    ]],
);

pub static APPLIES: &[&Table] = &[
    &table(
        "a create",
        &[&[
            required(
                "create",
                Several(&Either(&[Text, ANY_MAP])),
                "Files, folders, or objects written in place.",
            ),
            optional("wait", Boolean, "Until they are ready; false when unset."),
        ]],
    ),
    &table(
        "a patch",
        &[&[
            required("patch", OBJECTS, "The objects to change."),
            required("merge", ANY_MAP, "A JSON merge patch, in which null removes a field."),
        ]],
    ),
    &table(
        "a delete",
        &[&[
            required("delete", OBJECTS, "The objects to delete."),
            optional("wait", Boolean, "Until they are gone; true when unset."),
        ]],
    ),
    &table(
        "a reconcile",
        &[&[
            required("reconcile", OBJECTS, "The Flux objects to reconcile."),
            optional("force", Boolean, "Upgrades a release even if nothing changed."),
            optional("wait", Boolean, "Until Flux has handled it; true when unset."),
        ]],
    ),
    &table("a chart", &[&[required("chart", Text, "The chart's folder.")], PUBLISHED]),
    &table(
        "a commit",
        &[&[
            required("commit", Text, "The repository, which is served at ${url:git}/NAME."),
            optional("write", Map(&Text), "Files or folders, by their paths in the repository."),
            optional("remove", Several(&Text), "Paths in the repository."),
            optional("tag", Text, "A tag for the commit."),
        ]],
    ),
];

const EXISTING: &[Field] = &[optional("existing", Boolean, "Also for the pods that are there already.")];

const RESPONSE: &[Field] = &[
    optional("status", Integer, "The HTTP status; the usual answer when unset."),
    optional("delay", Duration, "Before it answers."),
    optional("hang", Boolean, "Accepts the request and never answers."),
];

pub static SIMULATIONS: &[&Table] = &[
    &table(
        "a pod simulation",
        &[
            &[
                required("pods", OF_ONE_KIND, "The pods that are created from now on."),
                alternative("readyAfter", Duration, "They become ready after this long."),
                alternative("crash", Boolean, "They exit with an error again and again."),
                alternative("failAfter", Duration, "They end as Failed after this long."),
            ],
            EXISTING,
        ],
    ),
    &table(
        "a Job simulation",
        &[
            &[
                required("jobs", OF_ONE_KIND, "Jobs by name, or by the labels of their pods."),
                required("outcome", Word(JOB_OUTCOMES), "How their pods end."),
                optional("after", Duration, "At once when unset."),
            ],
            EXISTING,
        ],
    ),
    &table(
        "a status simulation",
        &[&[
            required("object", OBJECTS, "Objects, present and future."),
            required("status", ANY_MAP, "Merged into their status."),
            optional("after", Duration, "From when each is first seen."),
        ]],
    ),
    &table(
        "a webhook simulation",
        &[&[required("webhook", Text, "NAMESPACE/SERVICE, which admits while it has a ready pod.")]],
    ),
    &table(
        "a certificate simulation",
        &[&[required("certificates", Word(&["issue"]), "A fake cert-manager issues every Certificate.")]],
    ),
    &table(
        "an origin simulation",
        &[&[required("origin", Text, "Paths below ${url:origin}, where * stands for anything.")], RESPONSE],
    ),
];

pub static FAULTS: &[&Table] = &[
    &table("a kill", &[&[required("kill", OF_ONE_KIND, "A Deployment whose pods end with no grace.")]]),
    &table("a stop", &[&[required("stop", OF_ONE_KIND, "A Deployment that is scaled to zero until undo.")]]),
    &table(
        "a pause",
        &[&[required("pause", OF_ONE_KIND, "A Deployment whose processes are frozen until undo.")]],
    ),
    &table(
        "a chart fault",
        &[&[required("charts", Text, "Artifacts by name, where * stands for anything.")], RESPONSE],
    ),
    &table(
        "a git fault",
        &[&[required("git", Text, "Repositories by name, where * stands for anything.")], RESPONSE],
    ),
];

pub static WAIT: Table = table(
    "a wait",
    &[
        SUBJECT,
        &[
            optional("count", Integer, "At least so many objects; 1 when unset."),
            optional("until", Predicate, "True of all of them. When unset, they need only exist."),
        ],
    ],
);
