//! One reference: who makes it, to what, how much rests on it, and how it comes out.

use std::fmt;

use crate::object::Key;

#[derive(Clone, Debug, PartialEq)]
pub struct Reference<'s> {
    pub from: &'s Key,
    /// Such as `spec.ports[http].targetPort`. List items go by name, so that reordering them changes nothing.
    pub field: String,
    pub target: Target,
    pub need: Need,
    pub outcome: Outcome<'s>,
    /// What the object has of the part's sort. It is filled in for a missing part, and for a port's number.
    pub offered: Vec<String>,
}

/// For a selector, the object has no name. For a reference inside a pod, it is the referrer itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub object: Key,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Whole,
    Key(String),
    Port(String),
    Container(String),
    Volume(String),
    Variable(String),
    /// A file that a ConfigMap or a Secret provides.
    File(String),
    /// A request for this resource in every container that is measured.
    Request(String),
    Listener(String),
    /// A ReferenceGrant for the referrer, which is described.
    Grant(String),
    Version(String),
    Uid(String),
    /// That the object admits the referrer, which is described.
    Admission(String),
    /// The objects that have these labels.
    Labels(String),
}

/// What rests on a reference, and how sure it is that it is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// A pod cannot be created or started without it.
    Start,
    /// The referrer does not do its job without it.
    Function,
    /// It probably has to resolve, but a program may listen on a port that its pod does not declare.
    Likely,
    /// It may be no reference at all, such as a word in an argument. It counts only if it has resolved once.
    Possible,
    /// The referrer only protects or observes its target.
    Oversight,
    /// Matching nothing is normal, so it is only worth a word if it has resolved once.
    Preference,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome<'s> {
    Resolved,
    /// A selector resolves to these.
    Selected(Vec<&'s Key>),
    NoObject,
    /// The object is there.
    NoPart,
    NoMatch,
    /// The kind was not watched, or the API does not show the answer.
    Unknown,
}

impl Outcome<'_> {
    pub fn is_resolved(&self) -> bool {
        matches!(self, Self::Resolved | Self::Selected(_))
    }

    pub fn is_missing(&self) -> bool {
        matches!(self, Self::NoObject | Self::NoPart | Self::NoMatch)
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => Ok(()),
            Self::Key(name) => write!(f, "key `{name}`"),
            Self::Port(name) => write!(f, "port `{name}`"),
            Self::Container(name) => write!(f, "container `{name}`"),
            Self::Volume(name) => write!(f, "volume `{name}`"),
            Self::Variable(name) => write!(f, "variable `{name}`"),
            Self::File(name) => write!(f, "file `{name}`"),
            Self::Request(name) => write!(f, "requests for `{name}`"),
            Self::Listener(name) => write!(f, "listener {name}"),
            Self::Grant(referrer) => write!(f, "ReferenceGrant for {referrer}"),
            Self::Version(name) => write!(f, "served version `{name}`"),
            Self::Uid(uid) => write!(f, "UID `{uid}`"),
            Self::Admission(referrer) => write!(f, "admission of {referrer}"),
            Self::Labels(selector) => write!(f, "labels `{selector}`"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { object, part } = self;
        match part {
            Part::Whole => write!(f, "{object}"),
            Part::Labels(selector) if selector.is_empty() => write!(f, "{}s with no selector", object.kind),
            Part::Labels(_) => write!(f, "{}s with the {part}", object.kind),
            _ if object.name.is_empty() => write!(f, "the {part} of the {}s that it selects", object.kind),
            _ => write!(f, "the {part} of {object}"),
        }
    }
}
