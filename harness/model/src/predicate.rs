//! A statement about one object, in conditions or in CEL.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use upgauge_kube::object;

/// Setting these up takes longer than evaluating most expressions.
static FUNCTIONS: LazyLock<Arc<cel::Env>> = LazyLock::new(|| Arc::new(cel::Env::stdlib()));

/// True when every condition is as stated and the expression, if there is one, is true. With neither, it
/// is true of any object that exists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Predicate {
    /// By condition type.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<String, Condition>,
    /// The object is `self`; other objects are bound by the check's `with`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cel: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    /// `True`, `False`, `Unknown`, or `absent` for a condition that must not be there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Text that the message contains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

impl Condition {
    fn fits(&self, found: Option<&Value>) -> bool {
        let Some(found) = found else { return self.status.as_deref() == Some("absent") };
        self.status.as_deref().is_none_or(|status| found["status"] == status)
            && self.reason.as_deref().is_none_or(|reason| found["reason"] == reason)
            && self.message.as_deref().is_none_or(|part| object::text(found, "/message").contains(part))
    }
}

/// An expression that does not parse, or that gave no boolean for an object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// A predicate that is ready to be put to many objects.
pub struct Compiled<'a> {
    predicate: &'a Predicate,
    program: Option<cel::Program>,
}

impl Predicate {
    pub fn compile(&self) -> Result<Compiled<'_>, Error> {
        let program = self.cel.as_deref().map(cel::Program::compile).transpose();
        Ok(Compiled { predicate: self, program: program.map_err(|error| Error(error.to_string()))? })
    }
}

impl Compiled<'_> {
    /// An error is neither true nor false: a misspelt field must not make `never` pass.
    pub fn test(&self, subject: &Value, others: &[(&str, &Value)]) -> Result<bool, Error> {
        let conditions = &self.predicate.conditions;
        if !conditions.iter().all(|(kind, wanted)| wanted.fits(object::condition(subject, kind))) {
            return Ok(false);
        }
        let Some(program) = &self.program else { return Ok(true) };
        let mut context = cel::Context::with_env(FUNCTIONS.clone());
        for (name, value) in [("self", subject)].iter().chain(others) {
            context.add_variable_from_value(*name, to_cel(value));
        }
        match program.execute(&context) {
            Ok(cel::Value::Bool(answer)) => Ok(answer),
            Ok(_) => Err(Error("the expression gives no boolean".to_owned())),
            Err(error) => Err(Error(error.to_string())),
        }
    }
}

/// Kubernetes gives CEL signed integers. Going through serde would make them unsigned, and
/// `self.spec.replicas + 1` an error.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.clone(), to_cel(value)))
            .collect::<std::collections::HashMap<_, _>>()
            .into(),
    }
}

impl fmt::Display for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conditions = self.conditions.iter().map(|(kind, wanted)| {
            let status = wanted.status.iter().map(|status| format!("={status}"));
            let reason = wanted.reason.iter().map(|reason| format!(" ({reason})"));
            let message = wanted.message.iter().map(|message| format!(" saying {message:?}"));
            std::iter::once(kind.clone()).chain(status).chain(reason).chain(message).collect::<String>()
        });
        let parts: Vec<String> = conditions.chain(self.cel.clone()).collect();
        if parts.is_empty() { f.write_str("exists") } else { f.write_str(&parts.join(" and ")) }
    }
}
