//! Every key of the language. The readers accept no key that is not here, and the JSON Schema is made from it.

mod checks;
mod configuration;
mod files;
mod steps;
mod upgrade;

pub use self::checks::*;
pub use self::configuration::*;
pub use self::files::*;
pub use self::steps::*;
pub use self::upgrade::*;

/// The keys of one kind of map.
pub struct Table {
    /// As messages call it.
    pub what: &'static str,
    /// Its own keys, then any groups that it shares with other tables.
    groups: &'static [&'static [Field]],
    /// Keys that start with `x-` are ignored, to give anchors a home.
    pub extensible: bool,
}

impl Table {
    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + use<> {
        self.groups.iter().copied().flatten()
    }

    pub fn with(&self, presence: Presence) -> impl Iterator<Item = &'static str> + use<> {
        self.fields().filter(move |field| field.presence == presence).map(|field| field.key)
    }

    /// The key that tells this table from its alternatives.
    pub fn lead(&self) -> &'static str {
        self.groups[0][0].key
    }
}

pub struct Field {
    pub key: &'static str,
    pub presence: Presence,
    pub shape: Shape,
    pub meaning: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    /// Exactly one of a table's alternatives is set.
    Alternative,
}

pub enum Shape {
    Anything,
    Text,
    Boolean,
    Integer,
    Number,
    Duration,
    Percentage,
    Word(&'static [&'static str]),
    /// The name of one of the library's default checks.
    DefaultCheck,
    List(&'static Shape),
    /// One, or a list of them.
    Several(&'static Shape),
    /// With keys of the user's choosing.
    Map(&'static Shape),
    Table(&'static Table),
    /// By one of these tables.
    Tables(&'static [&'static Table]),
    Either(&'static [Shape]),
    Predicate,
}

const fn table(what: &'static str, groups: &'static [&'static [Field]]) -> Table {
    Table { what, groups, extensible: false }
}

const fn required(key: &'static str, shape: Shape, meaning: &'static str) -> Field {
    Field { key, presence: Presence::Required, shape, meaning }
}

const fn optional(key: &'static str, shape: Shape, meaning: &'static str) -> Field {
    Field { key, presence: Presence::Optional, shape, meaning }
}

const fn alternative(key: &'static str, shape: Shape, meaning: &'static str) -> Field {
    Field { key, presence: Presence::Alternative, shape, meaning }
}

const OBJECTS: Shape = Shape::Either(&[Shape::Text, Shape::Table(&SELECTOR)]);
const OF_ONE_KIND: Shape = Shape::Either(&[Shape::Text, Shape::Table(&NAMES)]);
const ANY_MAP: Shape = Shape::Map(&Shape::Anything);
pub const STATUS: Shape =
    Shape::Either(&[Shape::Boolean, Shape::Word(&["True", "False", "Unknown", "absent"])]);

const CONDITIONAL: &[Field] = &[
    optional(
        "when",
        ANY_MAP,
        "Only in cases in which each of these parameters has the value, or one of the values.",
    ),
    optional(
        "unless",
        ANY_MAP,
        "Not in cases in which each of these parameters has the value, or one of the values.",
    ),
];

const SUBJECT: &[Field] = &[
    required("object", OBJECTS, "Kind, Kind/name or Kind/namespace/name, where * stands for anything."),
    optional("with", Shape::Map(&OBJECTS), "Single objects that the CEL may refer to by these names."),
];

const NARROWING: &[Field] = &[
    optional("namespace", Shape::Text, "* stands for anything."),
    optional("name", Shape::Text, "* stands for anything."),
    optional("labels", Shape::Map(&Shape::Text), "Labels that must all be there."),
];

pub static SELECTOR: Table = table(
    "a selector",
    &[
        &[
            required("kind", Shape::Text, "As a manifest spells it."),
            optional("group", Shape::Text, "The API group; any when unset."),
        ],
        NARROWING,
    ],
);

pub static NAMES: Table = table("a selector of one kind", &[NARROWING]);

pub static CONDITION: Table = table(
    "a condition",
    &[&[
        optional("status", STATUS, "absent means that there is no such condition."),
        optional("reason", Shape::Text, "The exact reason."),
        optional("message", Shape::Text, "Text that the message contains."),
    ]],
);
