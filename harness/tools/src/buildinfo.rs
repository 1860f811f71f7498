//! Reading the list of modules that Go's linker writes into a binary, as `go version -m` does.

use std::io::{self, Read, Seek, SeekFrom};

const MAGIC: &[u8] = b"\xff Go buildinf:";
const ALIGNMENT: usize = 16;
const HEADER: usize = 32;
/// Set since Go 1.18: the two strings follow the header, instead of being pointed at.
const INLINE_STRINGS: u8 = 2;
/// The list of modules has a marker of this length at each end.
const MARKER: usize = 16;
const BLOCK: u64 = 1 << 20;

/// The version of a module that was built from a working tree.
pub const DEVEL: &str = "(devel)";

#[derive(Debug, PartialEq, Eq)]
pub struct BuildInfo {
    /// One tab-separated record a line, such as `dep`, a module and its version.
    records: String,
}

impl BuildInfo {
    /// `None` if this is not a binary made by Go 1.18 or later.
    pub fn read(mut binary: impl Read + Seek) -> io::Result<Option<Self>> {
        for start in (0..).step_by(BLOCK as usize) {
            let block = read_block(&mut binary, start)?;
            if block.is_empty() {
                break;
            }
            // A program that reads build information holds the magic too, so not every match is the header.
            let mut offset = 0;
            while offset < block.len() {
                if block[offset] == MAGIC[0]
                    && block[offset..].starts_with(MAGIC)
                    && let Some(info) = Self::parse(&read_block(&mut binary, start + offset as u64)?)
                {
                    return Ok(Some(info));
                }
                offset += ALIGNMENT;
            }
        }
        Ok(None)
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        if bytes.get(MAGIC.len() + 1)? & INLINE_STRINGS == 0 {
            return None;
        }
        let (_go_version, rest) = string(bytes.get(HEADER..)?)?;
        let (marked, _) = string(rest)?;
        let records = str::from_utf8(marked.get(MARKER..marked.len().checked_sub(MARKER)?)?).ok()?;
        records.starts_with("path\t").then(|| Self { records: records.to_owned() })
    }

    /// The module that holds the main package, and its version.
    pub fn main_module(&self) -> Option<(&str, &str)> {
        // `go build main.go`, which Flux's Dockerfiles use, lists the main module among the dependencies.
        self.modules("mod").next().or_else(|| self.modules("dep").find(|&(_, version)| version == DEVEL))
    }

    /// The version of a dependency that `go.mod` asks for, even if it was replaced.
    pub fn required(&self, module: &str) -> Option<&str> {
        self.modules("dep").find_map(|(path, version)| (path == module).then_some(version))
    }

    fn modules(&self, kind: &'static str) -> impl Iterator<Item = (&str, &str)> {
        self.records.lines().filter_map(move |line| {
            let mut fields = line.split('\t');
            fields.next().filter(|&first| first == kind)?;
            Some((fields.next()?, fields.next()?))
        })
    }
}

fn read_block(binary: &mut (impl Read + Seek), start: u64) -> io::Result<Vec<u8>> {
    let mut block = Vec::with_capacity(BLOCK as usize);
    binary.seek(SeekFrom::Start(start))?;
    binary.take(BLOCK).read_to_end(&mut block)?;
    Ok(block)
}

/// Splits off a string that is preceded by its length as a varint.
fn string(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let last = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)?;
    let length = bytes[..=last].iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    bytes[last + 1..].split_at_checked(length)
}
