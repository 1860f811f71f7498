//! One case of a scenario as it was written, from which other scenarios can be made.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::cases::{self, BUILT_IN};
use super::reader::{Reader, Workspace, all};
use super::{Library, Options, Origin, fields, files, grammar, placeholder};
use crate::plan::{CasePlan, Content, Files};
use crate::problem::{Place, Problems, Read};
use crate::yaml::{Node, Spelt};

#[derive(Clone, Debug, PartialEq)]
pub struct Script {
    pub plan: CasePlan,
    /// The file's top level, with this case alone, which is no control.
    pub top: Spelt,
    pub steps: Vec<Item>,
    pub checks: Vec<Item>,
    /// The files and folders on disk that a relative path names.
    pub named: BTreeSet<PathBuf>,
    /// The folder of a built-in scenario.
    pub built_in: Files,
}

/// A step or a check, with its placeholders still in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub spelt: Spelt,
    /// The case has it. Others are kept for other values of the parameters.
    pub applies: bool,
    /// A step's `as`, or a check's name.
    pub name: Option<String>,
}

/// The first case that the options select. They must be options with which [`super::load`] plans one.
pub fn script(library: &Library, origin: &Origin, options: &Options) -> Result<Script, Problems> {
    let workspace = Workspace::new(library);
    let script = read(&Reader::new(&workspace), origin, options);
    workspace.log.conclude(script)
}

fn read(r: &Reader, origin: &Origin, options: &Options) -> Read<Script> {
    let location = origin.location();
    let plans = super::read(r, location.clone(), options)?.plans;
    let root = files::definition(r, &Place::start_of(location.clone(), String::new()), &location)?;
    let fields = fields::of(r, &root, &grammar::SCENARIO)?;
    let parameters = fields.optional("parameters", cases::parameters).unwrap_or_default();
    let selected = plans.into_iter().next().and_then(|plan| {
        let case =
            cases::expand(&fields, &parameters, options).into_iter().find(|it| it.name == plan.spec.case);
        Some((plan, case?))
    });
    let (plan, case) = selected.ok_or_else(|| r.refuse(&root, "no case is selected", ""))?;
    let r = &case.reader;

    let values = r.bindings.iter().filter(|(name, _)| !BUILT_IN.contains(&name.as_str()));
    let entry = ["matrix", "fails", "because", "description"]
        .into_iter()
        .fold(Spelt::of(&case.entry), Spelt::without);
    let entry = (entry.with("name", json!(case.name)).with("timeScale", json!(r.scale)))
        .with("with", Spelt::Map(values.map(|(name, it)| (name.clone(), Spelt::of(&it.value))).collect()));
    let mut top = Spelt::of(&root).with("cases", Spelt::List(vec![entry]));
    if let Some(moments) = fields.get("moments").filter(|it| it.is_map()) {
        let moment = |(name, it): &(Node, Node)| Ok(narrowed(r, it)?.map(|it| (name.key().to_owned(), it)));
        let moments = all(moments.entries().iter().map(moment))?;
        top = top.with("moments", Spelt::Map(moments.into_iter().flatten().collect()));
    }
    if let Some(images) = fields.get("images") {
        top =
            top.with("images", Spelt::List(items(r, images, &[])?.into_iter().map(|it| it.spelt).collect()));
    }
    Ok(Script {
        plan,
        top,
        steps: items(r, fields.need("steps")?, &["as"])?,
        checks: items(r, fields.need("checks")?, &["name", "default"])?,
        named: r.workspace.named.take(),
        built_in: built_in(r.workspace.library, origin),
    })
}

fn items(r: &Reader, list: &Node, named_by: &[&str]) -> Read<Vec<Item>> {
    let item = |item: &Node| {
        let item = placeholder::unwrap(r, item);
        let Some(spelt) = narrowed(r, item)? else { return Ok(None) };
        // What a repeated step's `when` and `as` come to is known only for each of its turns.
        let repeats = item.get("repeat").is_some();
        let applies = repeats || placeholder::applies(r, item)?;
        let name =
            named_by.iter().find_map(|key| item.get(key)).filter(|it| applies && !repeats && !it.is_null());
        Ok(Some(Item { spelt, applies, name: name.map(|it| placeholder::fill(r, it).key().to_owned()) }))
    };
    Ok(all(r.list(placeholder::unwrap(r, list))?.iter().map(item))?.into_iter().flatten().collect())
}

/// A condition may not name a case that is gone, so one that names any is settled here.
fn narrowed(r: &Reader, item: &Node) -> Read<Option<Spelt>> {
    if item.pointer("/when/case").or(item.pointer("/unless/case")).is_none() {
        return Ok(Some(Spelt::of(item)));
    }
    Ok(placeholder::applies(r, item)?.then(|| Spelt::of(item).without("when").without("unless")))
}

fn built_in(library: &Library, origin: &Origin) -> Files {
    let Origin::Builtin(name) = origin else { return Files::new() };
    let folder = format!("scenarios/{name}/");
    let own = library.files.iter().filter_map(|(path, bytes)| Some((path.strip_prefix(&folder)?, bytes)));
    let beside = own.filter(|(path, _)| *path != "scenario.yaml");
    beside.map(|(path, bytes)| (path.to_owned(), Content(bytes.to_vec()))).collect()
}
