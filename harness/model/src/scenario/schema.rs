//! The JSON Schema for editors, made from the grammar.

use serde_json::{Map, Value, json};

use super::catalogue::CheckDefinition;
use super::grammar::{self, Presence, Shape, Table};

/// Covers scenario files and platform files. Any name passes for that of a default check.
pub fn schema() -> Value {
    schema_with(&[])
}

/// Lists and describes these default checks.
pub fn schema_with(checks: &[CheckDefinition]) -> Value {
    let mut definitions = Definitions(Map::new(), checks);
    let (platform, scenario) = (definitions.table(&grammar::PLATFORM), definitions.table(&grammar::SCENARIO));
    let placeholder = json!({"type": ["string", "null"], "pattern": r"\$\{"});
    definitions.0.insert("placeholder".to_owned(), placeholder);
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An upgauge scenario or platform",
        "if": {"required": ["versions"]},
        "then": platform,
        "else": scenario,
        "definitions": definitions.0,
    })
}

/// For a file that has no parameters, and so no placeholders.
pub(super) fn of_table(title: &str, table: &Table, checks: &[CheckDefinition]) -> Value {
    let mut definitions = Definitions(Map::new(), checks);
    let root = definitions.table(table);
    definitions.0.insert("placeholder".to_owned(), false.into());
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        "allOf": [root],
        "definitions": definitions.0,
    })
}

struct Definitions<'a>(Map<String, Value>, &'a [CheckDefinition]);

impl Definitions<'_> {
    fn table(&mut self, table: &Table) -> Value {
        let name = table.what.split(' ').skip(1).collect::<Vec<_>>().join("-").replace('\'', "");
        let properties = table.fields().map(|field| {
            let mut property = self.value(&field.shape);
            property["description"] = field.meaning.into();
            (field.key, property)
        });
        let mut schema = json!({"type": "object", "additionalProperties": false, "properties": Value::from_iter(properties)});
        let required: Vec<&str> = table.with(Presence::Required).collect();
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        let alternatives: Vec<Value> =
            table.with(Presence::Alternative).map(|key| json!({"required": [key]})).collect();
        if !alternatives.is_empty() {
            schema["anyOf"] = alternatives.into();
        }
        if table.extensible {
            schema["patternProperties"] = json!({"^x-": {}});
        }
        let reference = json!({"$ref": format!("#/definitions/{name}")});
        self.0.insert(name, schema);
        reference
    }

    /// A placeholder may stand for a value of any shape.
    fn value(&mut self, shape: &Shape) -> Value {
        let mut forms = self.forms(shape);
        match shape {
            Shape::Anything | Shape::Text => forms.remove(0),
            _ => json!({"anyOf": ([forms, vec![json!({"$ref": "#/definitions/placeholder"})]].concat())}),
        }
    }

    fn forms(&mut self, shape: &Shape) -> Vec<Value> {
        let only = match shape {
            Shape::Anything => json!({}),
            Shape::Text => json!({"type": ["string", "number", "boolean", "null"]}),
            Shape::Boolean => json!({"type": "boolean"}),
            Shape::Integer => json!({"type": "integer", "minimum": 0}),
            Shape::Number => json!({"type": "number", "minimum": 0}),
            Shape::Duration => json!({"type": "string", "pattern": "^-?([0-9.]+ ?(ms|s|m|h) ?)+$"}),
            Shape::Percentage => json!({"type": "string", "pattern": "^[0-9.]+ ?%$"}),
            Shape::Word(words) => json!({"enum": words}),
            Shape::DefaultCheck if self.1.is_empty() => json!({"type": "string"}),
            Shape::DefaultCheck => {
                let entry = |it: &CheckDefinition| json!({"enum": [it.name], "description": it.description});
                return self.1.iter().map(entry).collect();
            }
            Shape::List(item) => json!({"type": "array", "items": self.value(item)}),
            Shape::Map(value) => json!({"type": "object", "additionalProperties": self.value(value)}),
            Shape::Table(table) => self.table(table),
            Shape::Predicate => {
                let condition = self
                    .value(&Shape::Either(const { &[grammar::STATUS, Shape::Table(&grammar::CONDITION)] }));
                let cel =
                    json!({"type": ["string", "boolean"], "description": "A CEL expression about `self`."});
                let schema =
                    json!({"type": "object", "properties": {"cel": cel}, "additionalProperties": condition});
                self.0.insert("predicate".to_owned(), schema);
                json!({"$ref": "#/definitions/predicate"})
            }
            Shape::Several(item) => return [self.forms(item), self.forms(&Shape::List(item))].concat(),
            Shape::Tables(tables) => return tables.iter().map(|table| self.table(table)).collect(),
            Shape::Either(shapes) => return shapes.iter().flat_map(|shape| self.forms(shape)).collect(),
        };
        vec![only]
    }
}
