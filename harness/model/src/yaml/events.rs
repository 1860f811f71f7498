//! The two syntaxes of YAML as one stream of events.
//!
//! upgauge's own files are YAML 1.2. Helm and kubectl read with a port of libyaml, which takes files that 1.2
//! refuses, such as those with a bracket further left than its key, and refuses some that 1.2 takes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{EventData, ScalarStyle};
use saphyr_parser::StrInput;

pub enum Events<'a> {
    Yaml12(Box<saphyr_parser::Parser<'a, StrInput<'a>>>),
    Libyaml(Box<libyaml_safer::Parser<&'a [u8]>>),
}

pub enum Event {
    /// A stream or a document starts, or a document ends.
    Boundary,
    StreamEnd,
    Scalar {
        value: String,
        plain: bool,
        anchor: Option<String>,
        tag: Option<String>,
    },
    SequenceStart {
        anchor: Option<String>,
        tag: Option<String>,
    },
    MappingStart {
        anchor: Option<String>,
        tag: Option<String>,
    },
    /// Of a sequence or a mapping.
    End,
    Alias(String),
}

/// A line and a column, each counted from 1.
pub type Position = (usize, usize);

pub struct SyntaxError {
    /// Unset if it is somewhere after the last event.
    pub at: Option<Position>,
    pub problem: String,
}

impl<'a> Events<'a> {
    pub fn yaml_1_2(text: &'a str) -> Self {
        Self::Yaml12(Box::new(saphyr_parser::Parser::new_from_str(text)))
    }

    pub fn libyaml(text: &'a str) -> Self {
        let mut parser = libyaml_safer::Parser::new();
        parser.set_input(text.as_bytes());
        Self::Libyaml(Box::new(parser))
    }

    pub fn read(&mut self) -> Result<(Event, Position), SyntaxError> {
        match self {
            Self::Yaml12(parser) => from_saphyr(parser),
            Self::Libyaml(parser) => from_libyaml(parser),
        }
    }
}

fn from_saphyr<'a>(
    parser: &mut saphyr_parser::Parser<'a, StrInput<'a>>,
) -> Result<(Event, Position), SyntaxError> {
    use saphyr_parser::{Event as Own, Marker, ScalarStyle, Tag};
    let position = |mark: &Marker| (mark.line(), mark.col() + 1);
    let Some(next) = parser.next_event() else { return Ok((Event::StreamEnd, (1, 1))) };
    let (event, span) = next.map_err(|error| SyntaxError {
        at: Some(position(error.marker())),
        problem: error.info().to_owned(),
    })?;
    let anchor = |id: usize| (id != 0).then(|| id.to_string());
    let tag = |tag: Option<&Tag>| tag.map(|tag| format!("{}{}", tag.handle, tag.suffix));
    let event = match event {
        Own::Scalar(value, style, id, own) => Event::Scalar {
            value: value.into_owned(),
            plain: style == ScalarStyle::Plain,
            anchor: anchor(id),
            tag: tag(own.as_deref()),
        },
        Own::SequenceStart(id, own) => Event::SequenceStart { anchor: anchor(id), tag: tag(own.as_deref()) },
        Own::MappingStart(id, own) => Event::MappingStart { anchor: anchor(id), tag: tag(own.as_deref()) },
        Own::SequenceEnd | Own::MappingEnd => Event::End,
        Own::Alias(id) => Event::Alias(id.to_string()),
        Own::StreamEnd => Event::StreamEnd,
        _ => Event::Boundary,
    };
    Ok((event, position(&span.start)))
}

fn from_libyaml(parser: &mut libyaml_safer::Parser<&[u8]>) -> Result<(Event, Position), SyntaxError> {
    let position = |mark: libyaml_safer::Mark| (mark.line as usize + 1, mark.column as usize + 1);
    // The parser panics at a tag that a comma follows, as in `[!a, b]`.
    let next = catch_unwind(AssertUnwindSafe(|| parser.parse()));
    let next = next.map_err(|_| SyntaxError { at: None, problem: "a tag has no value".to_owned() })?;
    let next = next.map_err(|error| {
        // A key or a quotation that is never ended is noticed only lines later.
        let unended = error.problem().contains("expected ':'") || error.problem().contains("end of stream");
        let mark = error.context_mark().filter(|_| unended).or(error.problem_mark());
        let in_alias =
            if error.context().is_some_and(|it| it.contains("alias")) { " in an alias" } else { "" };
        SyntaxError { at: mark.map(position), problem: format!("{}{in_alias}", error.problem()) }
    })?;
    let event = match next.data {
        EventData::Scalar { value, style, anchor, tag, .. } => {
            Event::Scalar { value, plain: style == ScalarStyle::Plain, anchor, tag }
        }
        EventData::SequenceStart { anchor, tag, .. } => Event::SequenceStart { anchor, tag },
        EventData::MappingStart { anchor, tag, .. } => Event::MappingStart { anchor, tag },
        EventData::SequenceEnd | EventData::MappingEnd => Event::End,
        EventData::Alias { anchor } => Event::Alias(anchor),
        EventData::StreamEnd => Event::StreamEnd,
        _ => Event::Boundary,
    };
    Ok((event, position(next.start_mark)))
}
