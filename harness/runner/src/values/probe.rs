//! Finds the values that one chart ignores, by changing many at once and halving a group that has an effect.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Error;
use super::helm::{Helm, Release};
use super::leaves::{self, Change, Leaf};
use super::manifest::{Field, Manifest};

/// For finding the values that one chart ignores.
pub const MOST_RENDERS: usize = 100;

/// A chart with values, and what it renders with them.
pub struct Probe<'a> {
    helm: &'a Helm,
    release: &'a Release,
    values: Value,
    pub manifest: Manifest,
    /// The fields that differ from one render to the next, and those whose entries come and go.
    random: BTreeSet<Field>,
    renders: usize,
}

#[derive(Default)]
pub struct Sorted<'l> {
    pub used: Vec<&'l Leaf>,
    pub ignored: Vec<&'l Leaf>,
    /// The renders ran out.
    pub untested: Vec<&'l Leaf>,
}

impl<'a> Probe<'a> {
    pub async fn new(helm: &'a Helm, release: &'a Release, values: Value) -> Result<Self, Error> {
        let manifest = helm.template(release, &values).await?.ok_or(Error::Render)?;
        let mut probe = Self { helm, release, values, manifest, random: BTreeSet::new(), renders: 1 };
        probe.learn_random().await?;
        Ok(probe)
    }

    pub fn is_random(&self, field: &[String]) -> bool {
        // Where objects of a kind have random names, the fields of the others still count.
        let outermost = if field.len() > 2 { 2 } else { 1 };
        (outermost..=field.len()).any(|end| self.random.contains(&field[..end]))
    }

    /// The fields that a value bears on. None are known if the chart refuses every other value.
    pub async fn fields(&mut self, leaf: &Leaf) -> Result<BTreeSet<Field>, Error> {
        let mut fields = BTreeSet::new();
        for change in [Change::Replace, Change::Remove] {
            if fields.is_empty() && !(change == Change::Replace && leaf.is_empty()) {
                fields = self.render(&[leaf], change).await?.map(|it| self.effect(&it)).unwrap_or_default();
            }
        }
        Ok(fields)
    }

    /// A value that the new chart does not declare is the likeliest to be lost, and is tried first. One that
    /// repeats its default is tried with the renders that are left, and is not missed if there are none.
    pub async fn sort<'l>(&mut self, leaves: &[&'l Leaf], defaults: &Value) -> Result<Sorted<'l>, Error> {
        let mut all = Sorted::default();
        for repeats in [None, Some(false), Some(true)] {
            let is_due =
                |leaf: &&Leaf| defaults.pointer(&leaf.pointer).map(|it| *it == leaf.value) == repeats;
            let sorted = self.bisect(&Vec::from_iter(leaves.iter().copied().filter(is_due))).await?;
            all.used.extend(sorted.used);
            all.ignored.extend(sorted.ignored);
            all.untested.extend(sorted.untested.into_iter().filter(|_| repeats != Some(true)));
        }
        Ok(all)
    }

    async fn bisect<'l>(&mut self, leaves: &[&'l Leaf]) -> Result<Sorted<'l>, Error> {
        let (empty, others): (Vec<&Leaf>, Vec<&Leaf>) = leaves.iter().partition(|leaf| leaf.is_empty());
        // Most of these are settled by one render, in which their markers show.
        let (texts, others): (Vec<&Leaf>, Vec<&Leaf>) =
            others.into_iter().partition(|leaf| leaf.value.is_string());
        let mut groups = vec![(empty, Change::Remove), (others, Change::Replace), (texts, Change::Replace)];
        let (mut sorted, mut effects) = (Sorted::default(), Vec::new());
        while let Some((mut group, change)) = groups.pop() {
            if group.is_empty() || self.renders >= MOST_RENDERS {
                sorted.untested.extend(group);
                continue;
            }
            let manifest = self.render(&group, change).await?;
            let shown = |leaf: &mut &Leaf| manifest.as_ref().is_some_and(|it| it.mentions(&leaf.marker));
            let before = group.len();
            sorted.used.extend(group.extract_if(.., shown));
            match (manifest.map(|it| self.effect(&it)), group.as_slice()) {
                _ if group.len() < before => groups.push((group, change)),
                (Some(effect), _) if effect.is_empty() && change == Change::Replace => {
                    groups.push((group, Change::Remove))
                }
                (Some(effect), _) if effect.is_empty() => sorted.ignored.extend(group),
                (Some(effect), [leaf]) => effects.push((*leaf, effect)),
                // A template that fails for it has read it.
                (None, [leaf]) => sorted.used.push(leaf),
                _ => {
                    groups.extend(group.chunks(before.div_ceil(2)).rev().map(|half| (half.to_vec(), change)))
                }
            }
        }
        // The time of day may have been the same in the first two renders.
        if !effects.is_empty() {
            self.learn_random().await?;
        }
        for (leaf, effect) in effects {
            let is_real = effect.iter().any(|field| !self.is_random(field));
            if is_real { &mut sorted.used } else { &mut sorted.ignored }.push(leaf);
        }
        Ok(sorted)
    }

    async fn render(&mut self, leaves: &[&Leaf], change: Change) -> Result<Option<Manifest>, Error> {
        self.renders += 1;
        Ok(self.helm.template(self.release, &leaves::changed(&self.values, leaves, change)).await?)
    }

    fn effect(&self, other: &Manifest) -> BTreeSet<Field> {
        self.manifest.differences(other).into_iter().filter(|field| !self.is_random(field)).collect()
    }

    async fn learn_random(&mut self) -> Result<(), Error> {
        let again = self.render(&[], Change::Replace).await?.ok_or(Error::Render)?;
        for mut field in self.manifest.differences(&again) {
            // An entry with a random key will have yet another one next time.
            if self.manifest.get(&field).is_none() || again.get(&field).is_none() {
                field.pop();
            }
            self.random.insert(field);
        }
        Ok(())
    }
}
