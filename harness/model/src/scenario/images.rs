//! Mappings from container images to the programs that stand behind them.

use std::path::PathBuf;

use super::reader::{Reader, all};
use super::{fields, files, grammar, placeholder, scalar};
use crate::plan::{Executable, ImageMapping, Overrides};
use crate::problem::{Read, suggest};
use crate::yaml::Node;

const ADDRESSES: [&str; 4] = ["port", "volume", "service", "file"];

/// Adds to `mappings`. Two for one pattern are refused, because the second could never be used.
pub fn read(r: &Reader, node: &Node, mappings: &mut Vec<ImageMapping>) -> Read<()> {
    let items = placeholder::applicable(r, node)?;
    all(items.iter().map(|item| {
        let mapping = mapping(r, item)?;
        match mappings.iter().find(|earlier| earlier.image == mapping.image) {
            None => mappings.push(mapping),
            Some(earlier) if *earlier == mapping => {}
            Some(_) => {
                let cause = format!("the image `{}` is mapped in two ways", mapping.image);
                return Err(r.refuse(
                    item,
                    cause,
                    "tell versions apart by their tags, as in NAME:${version}",
                ));
            }
        }
        Ok(())
    }))?;
    Ok(())
}

fn mapping(r: &Reader, node: &Node) -> Read<ImageMapping> {
    let fields = fields::of(r, node, &grammar::IMAGE)?;
    let image = fields.required("image", scalar::text);
    let flags = fields.optional("flags", |r, node| {
        r.by_key(node, |flag, value| {
            if !flag.key().starts_with('-') || flag.key().contains('=') {
                r.mismatch(flag, "a flag with its dashes and without a value, such as --port");
            }
            (!value.is_null()).then(|| override_value(r, value)).transpose()
        })
    });
    let env = fields.optional("env", |r, node| {
        r.by_key(node, |name, value| {
            if name.key().is_empty() || name.key().contains(['=', '\0']) {
                r.mismatch(name, "the name of a variable");
            }
            override_value(r, value)
        })
    });
    let executable = match fields.choice()? {
        ("fixture", node) => Executable::Fixture(scalar::word(r, node, grammar::FIXTURES)?.to_owned()),
        ("path", node) => {
            let path = home(r, node)?.join(scalar::text(r, node)?);
            if !path.is_file() {
                let hint = "build it first, or let `build` do that";
                return Err(r.refuse(node, format!("the program `{}` does not exist", path.display()), hint));
            }
            Executable::Path(path)
        }
        (_, node) => {
            let build = fields::of(r, node, &grammar::BUILD)?;
            let (command, output) =
                (build.required("command", scalar::command), build.required("output", scalar::text));
            let dir = home(r, node)?;
            Executable::Build { command: command?, output: dir.join(output?), dir }
        }
    };
    let isolated = fields.optional("isolated", scalar::boolean).unwrap_or(false);
    let overrides = Overrides { flags: flags.unwrap_or_default(), env: env.unwrap_or_default(), isolated };
    let mut values = overrides.flags.values().flatten().chain(overrides.env.values());
    if isolated && values.any(|it| it.contains("{port:") || it.contains("{service:")) {
        let hint = "it keeps its container's ports, and reaches only the API server";
        return Err(r.refuse(node, "an isolated program takes no `{port:…}` or `{service:…}`", hint));
    }
    Ok(ImageMapping { image: image?, executable, overrides })
}

fn home(r: &Reader, node: &Node) -> Read<PathBuf> {
    files::home(node).ok_or_else(|| r.refuse(node, "a built-in file can map an image only to a fixture", ""))
}

/// Braces that are not `{word:…}`, as in JSON, are left alone.
fn override_value(r: &Reader, node: &Node) -> Read<String> {
    if node.is_map() {
        return Err(r.refuse(node, "expected text, found a map", "quote a value that starts with `{`"));
    }
    let text = scalar::verbatim(r, node)?;
    for (at, _) in text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with('$')) {
        let rest = &text[at + 1..];
        let (word, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let argument =
            rest.strip_prefix(':').and_then(|rest| Some(rest.split_once('}')?.0)).unwrap_or_default();
        let plain = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
        };
        let (fits, form) = match word {
            "port" => (plain(argument), "{port:NAME}"),
            "file" => (argument == "kubeconfig", "{file:kubeconfig}"),
            "volume" => (argument.starts_with('/'), "{volume:/PATH}"),
            "service" => {
                let parts = argument
                    .split_once('/')
                    .and_then(|(namespace, rest)| Some((namespace, rest.split_once(':')?)));
                let fits = parts
                    .is_some_and(|(namespace, (name, port))| [namespace, name, port].into_iter().all(plain));
                (fits, "{service:NAMESPACE/NAME:PORT}")
            }
            _ if word.is_empty() || !rest.starts_with(':') => continue,
            _ => {
                return Err(r.refuse(
                    node,
                    format!("unknown placeholder `{{{word}:…}}`"),
                    suggest(word, ADDRESSES),
                ));
            }
        };
        if !fits {
            return Err(r.mismatch(node, form));
        }
    }
    Ok(text)
}
