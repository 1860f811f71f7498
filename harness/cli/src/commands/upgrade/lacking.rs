//! What the user is told when the upgrade needs something that the repository does not have.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::path::Path;

use serde_json::Value;
use upgauge_kube::object::Key;
use upgauge_model::check::defaults;
use upgauge_model::recording::{self, Ending, Event, Reader};
use upgauge_report::format::{command, plain};
use upgauge_upgrade::Error;
use upgauge_upgrade::missing::{self, Missing};

use crate::failure::Failure;

/// What the old ref turned out to lack once Helm had rendered it.
pub fn found_missing(case_dir: &Path) -> Vec<Missing> {
    let file = std::fs::File::open(case_dir.join(recording::FILE)).ok();
    let opened = file.and_then(|file| Reader::open(BufReader::new(file)).ok());
    let mut objects: BTreeMap<Key, Value> = BTreeMap::new();
    for line in opened.into_iter().flat_map(|(_, lines)| lines).map_while(Result::ok) {
        match line.entry.event {
            Event::Object(object) => drop(objects.insert(Key::of(&object), object)),
            Event::Deleted(object) => drop(objects.remove(&Key::of(&object))),
            Event::Moment { name } if name == defaults::SETTLED => break,
            Event::End(Ending::StepFailed(_)) => {
                return missing::in_cluster(&objects.values().collect::<Vec<_>>());
            }
            _ => {}
        }
    }
    Vec::new()
}

pub fn failure(error: Error, out: &Path) -> Failure {
    match error {
        Error::Input(why) => Failure::input(why.lines().map(plain).collect::<Vec<_>>().join("\n")),
        Error::Environment(why) => Failure::broke(plain(&why)),
        Error::Missing(missing) => lacking(&missing, false, out),
    }
}

/// `stubbed` is whether --auto-stubs was given already.
pub fn lacking(missing: &[Missing], stubbed: bool, out: &Path) -> Failure {
    let lead = if stubbed || missing.iter().all(Missing::is_source) {
        ""
    } else {
        "add --auto-stubs to go on with placeholders, since "
    };
    let mut lines = vec![format!("{lead}the upgrade needs what the repository does not have:")];
    lines.extend(missing.iter().map(|it| format!("  {}", plain(&it.to_string()))));
    if missing.iter().any(Missing::is_source) {
        lines.push(
            "Name a local copy of each source with --source URL=PATH. What is in them may need more."
                .to_owned(),
        );
    }
    if !missing.iter().all(Missing::is_source) {
        // An earlier file may have been edited already.
        let name =
            |number| if number == 1 { "stubs.yaml".to_owned() } else { format!("stubs-{number}.yaml") };
        let path = (1..).map(|number| out.join(name(number))).find(|path| !path.exists()).unwrap_or_default();
        if let Err(error) =
            std::fs::create_dir_all(out).and_then(|()| std::fs::write(&path, missing::stub_file(missing)))
        {
            return Failure::io(format!("write {}", path.display()))(error);
        }
        let path = command(&[path.display().to_string()]);
        lines.push(format!("Stubs are written. Where values matter, edit them and add: --stubs {path}"));
    }
    Failure::input(lines.join("\n"))
}
