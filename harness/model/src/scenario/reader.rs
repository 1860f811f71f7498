//! What every part of the language is read with: the parameters in scope, the time scale and the problem log.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;
use std::rc::Rc;

use super::Library;
use super::time::Squeeze;
use crate::problem::{Location, Log, Read, Refused};
use crate::yaml::{Kind, Node};

/// Parameters, `repeat` and matrices multiply what a file holds, so the files' own limits do not bound a plan.
const MOST_VALUES: usize = 2_000_000;
const MOST_BYTES: usize = 256 << 20;

/// What the cases of one scenario share.
pub struct Workspace<'a> {
    pub library: &'a Library,
    pub log: Log,
    pub parsed: RefCell<BTreeMap<Location, Read<Rc<[Node]>>>>,
    /// Expressions that are known to compile.
    pub compiled: RefCell<BTreeSet<String>>,
    pub tightest: RefCell<Option<Squeeze>>,
    /// What relative paths have named on disk.
    pub named: RefCell<BTreeSet<PathBuf>>,
    /// Values and bytes.
    spent: Cell<(usize, usize)>,
    exhausted: Cell<Option<Refused>>,
}

impl<'a> Workspace<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self {
            library,
            log: Log::default(),
            parsed: RefCell::default(),
            compiled: RefCell::default(),
            tightest: RefCell::default(),
            named: RefCell::default(),
            spent: Cell::default(),
            exhausted: Cell::default(),
        }
    }
}

#[derive(Clone)]
pub struct Binding {
    pub value: Node,
    /// How the values that it may take are spelt; empty if any will do.
    pub choices: Rc<[String]>,
}

#[derive(Clone)]
pub struct Reader<'a> {
    pub workspace: &'a Workspace<'a>,
    pub scale: f64,
    pub bindings: BTreeMap<String, Binding>,
}

impl<'a> Reader<'a> {
    pub fn new(workspace: &'a Workspace<'a>) -> Self {
        Self { workspace, scale: 1.0, bindings: BTreeMap::new() }
    }

    /// With one more parameter in scope.
    pub fn with(&self, name: &str, value: Node, choices: &[String]) -> Self {
        let mut reader = self.clone();
        reader.bindings.insert(name.to_owned(), Binding { value, choices: choices.into() });
        reader
    }

    /// An empty hint is no hint. A value that was refused before is not reported again.
    pub fn refuse(&self, node: &Node, cause: impl Display, hint: impl Display) -> Refused {
        match node.kind {
            Kind::Refused(refused) => refused,
            _ => self.workspace.log.refuse(&node.place, cause, hint),
        }
    }

    pub fn mismatch(&self, node: &Node, wanted: &str) -> Refused {
        let found = match &node.kind {
            _ if node.is_null() => "nothing".to_owned(),
            Kind::Scalar(text, _) => format!("`{text}`"),
            Kind::List(_) => "a list".to_owned(),
            _ => "a map".to_owned(),
        };
        self.refuse(node, format!("expected {wanted}, found {found}"), "")
    }

    /// Counts one value of this size towards the scenario's limit.
    pub fn spend(&self, node: &Node, size: usize) -> Read<()> {
        let Workspace { spent, exhausted, log, .. } = self.workspace;
        let (values, bytes) = (spent.get().0 + 1, spent.get().1 + size);
        spent.set((values, bytes));
        if exhausted.get().is_none() && (values > MOST_VALUES || bytes > MOST_BYTES || log.is_full()) {
            let cause =
                format!("the cases expand to more than {MOST_VALUES} values or {} MiB", MOST_BYTES >> 20);
            exhausted.set(Some(self.refuse(node, cause, "split the scenario")));
        }
        exhausted.get().map_or(Ok(()), Err)
    }

    pub fn list<'n>(&self, node: &'n Node) -> Read<&'n [Node]> {
        match &node.kind {
            Kind::List(items) => Ok(items),
            _ => Err(self.mismatch(node, "a list")),
        }
    }

    pub fn map<'n>(&self, node: &'n Node) -> Read<&'n [(Node, Node)]> {
        if node.is_map() { Ok(node.entries()) } else { Err(self.mismatch(node, "a map")) }
    }

    /// Reads a value, or each of a list of them that is not empty.
    pub fn several<T>(&self, node: &Node, read: impl Fn(&Self, &Node) -> Read<T>) -> Read<Vec<T>> {
        match node.one_or_more() {
            [] => Err(self.refuse(node, "the list is empty", "")),
            items => all(items.iter().map(|item| read(self, item))),
        }
    }

    /// Reads each value of a map.
    pub fn by_key<T>(
        &self,
        node: &Node,
        read: impl Fn(&Node, &Node) -> Read<T>,
    ) -> Read<BTreeMap<String, T>> {
        let entries =
            self.map(node)?.iter().map(|(key, value)| Ok((key.key().to_owned(), read(key, value)?)));
        Ok(all(entries)?.into_iter().collect())
    }
}

/// Unlike `collect`, this goes on after a refusal, so that the problems of later items are noted too.
pub fn all<T>(items: impl Iterator<Item = Read<T>>) -> Read<Vec<T>> {
    let items: Vec<Read<T>> = items.collect();
    items.into_iter().collect()
}
