//! Reading a map by one of the grammar's tables.

use super::grammar::{Presence, Table};
use super::reader::Reader;
use crate::problem::{Read, Refused, suggest};
use crate::yaml::Node;

pub struct Fields<'a> {
    pub reader: &'a Reader<'a>,
    pub node: &'a Node,
    table: &'static Table,
    /// Keys that are taken for misspelt, and so are not reported again as missing.
    misspelt: Vec<(&'static str, Refused)>,
}

/// Notes every key that the table lacks.
pub fn of<'a>(reader: &'a Reader<'a>, node: &'a Node, table: &'static Table) -> Read<Fields<'a>> {
    let mut misspelt = Vec::new();
    let keys = || table.fields().map(|field| field.key);
    for (key, _) in reader.map(node)? {
        let name = key.key();
        let ignored = table.extensible && name.starts_with("x-");
        if !ignored && !keys().any(|known| known == name) {
            let hint = suggest(name, keys());
            let refused = reader.refuse(key, format!("unknown key `{name}` in {}", table.what), &hint);
            misspelt
                .extend(keys().find(|known| hint.contains(&format!("`{known}`"))).map(|key| (key, refused)));
        }
    }
    Ok(Fields { reader, node, table, misspelt })
}

/// Reads by the table whose first key the map has.
pub fn of_one<'a>(reader: &'a Reader<'a>, node: &'a Node, tables: &[&'static Table]) -> Read<Fields<'a>> {
    let entries = reader.map(node)?;
    if let Some(table) = tables.iter().find(|table| node.get(table.lead()).is_some()) {
        return of(reader, node, table);
    }
    let leads: Vec<&str> = tables.iter().map(|table| table.lead()).collect();
    let known =
        |key: &Node| tables.iter().flat_map(|table| table.fields()).any(|field| field.key == key.key());
    Err(match entries.iter().find(|(key, _)| !known(key)) {
        Some((key, _)) => {
            reader.refuse(key, format!("unknown key `{}`", key.key()), suggest(key.key(), leads))
        }
        None => reader.refuse(node, format!("one of these keys is needed: {}", leads.join(", ")), ""),
    })
}

impl<'a> Fields<'a> {
    /// The key that chose the table, and its value.
    pub fn lead(&self) -> Read<(&'static str, &'a Node)> {
        Ok((self.table.lead(), self.need(self.table.lead())?))
    }

    /// A `null` that is spelt out counts as unset, so that a parameter can leave a key out. A key with nothing
    /// after it is more likely a slip, and is left for its reader to refuse.
    pub fn get(&self, key: &str) -> Option<&'a Node> {
        debug_assert!(self.table.fields().any(|field| field.key == key), "the grammar lacks `{key}`");
        self.node.get(key).filter(|value| !value.is_null() || value.key().is_empty())
    }

    pub fn need(&self, key: &str) -> Read<&'a Node> {
        debug_assert!(self.table.with(Presence::Required).any(|known| known == key), "`{key}` is optional");
        self.get(key).ok_or_else(|| self.lacks(&[key], format!("{} needs `{key}`", self.table.what)))
    }

    pub fn required<T>(&self, key: &str, read: impl FnOnce(&'a Reader<'a>, &'a Node) -> Read<T>) -> Read<T> {
        read(self.reader, self.need(key)?)
    }

    /// A value that is refused reads as unset. Its problem is noted, so no plan comes of it.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&'a Reader<'a>, &'a Node) -> Read<T>,
    ) -> Option<T> {
        read(self.reader, self.get(key)?).ok()
    }

    /// The one that is set of the table's alternative keys.
    pub fn choice(&self) -> Read<(&'static str, &'a Node)> {
        let keys: Vec<&str> = self.table.with(Presence::Alternative).collect();
        let set: Vec<_> = keys.iter().filter_map(|key| Some((*key, self.get(key)?))).collect();
        let what = self.table.what;
        match set[..] {
            [one] => Ok(one),
            [] => Err(self.lacks(&keys, format!("{what} needs one of: {}", keys.join(", ")))),
            [(first, _), (second, node), ..] => {
                Err(self.reader.refuse(node, format!("{what} takes `{first}` or `{second}`, not both"), ""))
            }
        }
    }

    /// Notes a key that means nothing beside the others.
    pub fn forbid(&self, key: &str, beside: &str) {
        if let Some(node) = self.get(key) {
            self.reader.refuse(node, format!("`{key}` does not go with `{beside}`"), "");
        }
    }

    pub fn lacks(&self, keys: &[&str], cause: String) -> Refused {
        let misspelt = self.misspelt.iter().find(|(key, _)| keys.contains(key));
        misspelt.map_or_else(|| self.reader.refuse(self.node, cause, ""), |(_, refused)| *refused)
    }
}
