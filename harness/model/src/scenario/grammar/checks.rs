//! The keys of checks and moments.

use super::Shape::{Boolean, Duration, Either, Number, Percentage, Predicate, Several, Tables, Text, Word};
use super::{
    CONDITIONAL, Field, OBJECTS, OF_ONE_KIND, SUBJECT, Shape, Table, alternative, optional, required, table,
};

pub const ACTIONS: &[&str] = &["install", "upgrade", "rollback", "uninstall", "test", "unlock"];
pub const OUTCOMES: &[&str] = &["succeeded", "failed", "timeout", "interrupted", "unfinished"];
pub const VERBS: &[&str] = &["create", "update", "patch", "delete", "deletecollection"];

pub static MOMENT: Table = table(
    "a moment",
    &[
        SUBJECT,
        &[
            optional("since", Text, "Only what happens from this moment on counts."),
            alternative("changes", Text, "When the field at this path first changes."),
            alternative("becomes", Predicate, "When this is first true."),
        ],
        CONDITIONAL,
    ],
);

pub static CHECK: Table = table(
    "a check",
    &[
        &[
            required("name", Text, "Unique in a case."),
            optional("warn", Boolean, "A failure is only a warning."),
            alternative("hold", Shape::Table(&HOLD), "Limits how releases keep workers."),
            alternative("latency", Shape::Table(&LATENCY), "Limits the time between moments."),
            alternative("state", Shape::Table(&STATE), "Says what objects must be."),
            alternative("unchanged", Shape::Table(&UNCHANGED), "Objects keep their UID and fields."),
            alternative("count", Tables(COUNTS), "Limits Helm actions, revisions or API writes."),
        ],
        CONDITIONAL,
    ],
);

pub static DEFAULT_CHECK: Table = table(
    "a default check",
    &[
        &[
            required("default", Shape::DefaultCheck, "One of the checks that need no scenario."),
            required("since", Text, "The moment from which it looks. What is broken then is no regression."),
            optional("until", Text, "The moment up to which it looks; the end when unset."),
            optional("name", Text, "Unique in a case; the default check's own name when unset."),
            optional("warn", Boolean, "A failure is only a warning."),
            optional(
                "canary",
                Boolean,
                "The run has canary releases, which workers-available then relies on.",
            ),
        ],
        CONDITIONAL,
    ],
);

pub static CHECKS: &[&Table] = &[&CHECK, &DEFAULT_CHECK];

const WINDOW: &[Field] = &[
    optional("since", Text, "The moment from which the check looks; the first step when unset."),
    optional("until", Text, "The moment up to which it looks; the end when unset."),
];

const TIME_BOUNDS: &[Field] =
    &[optional("min", Duration, "Inclusive."), optional("max", Duration, "Inclusive.")];
pub static TIMES: Table = table("a time limit", &[TIME_BOUNDS]);
pub static SHARES: Table = table(
    "a percentage limit",
    &[&[optional("min", Percentage, "Inclusive."), optional("max", Percentage, "Inclusive.")]],
);
const TIME_LIMIT: Shape = Either(&[Duration, Shape::Table(&TIMES)]);
const SHARE_LIMIT: Shape = Either(&[Percentage, Shape::Table(&SHARES)]);

pub static HOLD: Table = table(
    "a hold check",
    &[
        &[
            required("release", OF_ONE_KIND, "NAMESPACE/NAME, where * stands for anything."),
            optional("controller", Text, "Only holds on this helm-controller Deployment."),
            alternative("longest", TIME_LIMIT, "The longest hold."),
            alternative("total", TIME_LIMIT, "All holds added up."),
            alternative("span", TIME_LIMIT, "From the first Helm action's start to the last one's end."),
            alternative("queueing", TIME_LIMIT, "The longest wait for a free worker."),
            alternative("dutyCycle", SHARE_LIMIT, "The share of time for which the release keeps a worker."),
            alternative(
                "occupancy",
                SHARE_LIMIT,
                "The share of a controller's worker time that the releases take together.",
            ),
        ],
        WINDOW,
    ],
);

pub static LATENCY: Table = table(
    "a latency check",
    &[
        &[
            required("from", Several(&Text), "A moment, or the latest of several."),
            required("to", Text, "A moment."),
            optional("within", Duration, "The same as max."),
        ],
        TIME_BOUNDS,
        WINDOW,
    ],
);

pub static STATE: Table = table(
    "a state check",
    &[
        SUBJECT,
        &[
            alternative("eventually", Predicate, "Becomes true, and stays so."),
            optional("within", Duration, "For eventually: no later than this after the window's start."),
            alternative("always", Predicate, "Is true throughout."),
            alternative("never", Predicate, "Is true at no time."),
        ],
        WINDOW,
    ],
);

pub static UNCHANGED: Table = table(
    "an unchanged check",
    &[
        &[
            required("object", OBJECTS, "Objects that exist at the window's start."),
            optional("fields", Several(&Text), "Paths such as spec.replicas; spec when unset."),
        ],
        WINDOW,
    ],
);

const AMOUNT: &[Field] = &[
    optional("per", Duration, "Makes the count a rate."),
    optional("min", Number, "Inclusive."),
    optional("max", Number, "Inclusive."),
    optional("exactly", Number, "Both min and max."),
];

pub static COUNTS: &[&Table] = &[
    &table(
        "a count of actions",
        &[
            &[
                required("actions", OF_ONE_KIND, "The releases whose Helm actions are counted."),
                optional("action", Several(&Word(ACTIONS)), "Any when unset."),
                optional("outcome", Several(&Word(OUTCOMES)), "Any when unset; failed includes timeout."),
            ],
            AMOUNT,
            WINDOW,
        ],
    ),
    &table(
        "a count of revisions",
        &[
            &[required("revisions", OF_ONE_KIND, "The releases whose new revisions are counted.")],
            AMOUNT,
            WINDOW,
        ],
    ),
    &table(
        "a count of writes",
        &[
            &[
                required("writes", OBJECTS, "The objects that are written to, or all."),
                optional("writer", Text, "A user name, where * stands for anything."),
                optional("verbs", Several(&Word(VERBS)), "Any when unset."),
                optional("noOp", Boolean, "Only writes that changed nothing."),
            ],
            AMOUNT,
            WINDOW,
        ],
    ),
];
