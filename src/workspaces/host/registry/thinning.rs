//! Chooses the earlier versions that go when history is full: always from the heap that takes the most room, so
//! that churn pays with its own past.
//!
//! A file's earlier versions are one heap. Those of removed files are heaped by size and by how long they stood,
//! since churn that is spread over many names would otherwise look like many modest files.

use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::ops::Range;

/// A pass reads every version's figures, so it frees this part of the room at once and is seldom needed.
const SPARE_ONE_IN: i64 = 32;

pub struct Earlier {
    pub path: String,
    /// The revisions that had it.
    pub span: Range<i64>,
    pub size: i64,
    /// Whether there is no file at its path now.
    pub removed: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Heap<'a> {
    File(&'a str),
    Removed { size_class: u32, lifetime_class: u32 },
}

/// The versions to drop so that at most `max_bytes` and `max_count` of them are left.
pub fn surplus(versions: &[Earlier], max_bytes: i64, max_count: i64) -> Vec<&Earlier> {
    let weight = |version: &Earlier| version.size.max(max_bytes / max_count);
    let mut heaps: BTreeMap<Heap, VecDeque<&Earlier>> = BTreeMap::new();
    let mut oldest_first = Vec::from_iter(versions);
    oldest_first.sort_by_key(|version| version.span.end);
    for version in oldest_first {
        heaps.entry(heap_of(version)).or_default().push_back(version);
    }
    let mut heaps = Vec::from_iter(heaps.into_values());
    let mut by_weight: BinaryHeap<(i64, usize)> =
        heaps.iter().map(|heap| heap.iter().copied().map(weight).sum()).zip(0..).collect();
    let mut excess = versions.iter().map(weight).sum::<i64>() - (max_bytes - max_bytes / SPARE_ONE_IN);
    let mut dropped = Vec::new();
    while excess > 0
        && let Some((heaviest, at)) = by_weight.pop()
    {
        // Among removed files that look alike, the oldest may be from before the churn, and the newest is what
        // an undo asks for.
        let heap = &mut heaps[at];
        let position = if heap.front().is_some_and(|first| first.removed) { (heap.len() - 1) / 2 } else { 0 };
        let Some(version) = heap.remove(position) else { continue };
        excess -= weight(version);
        by_weight.push((heaviest - weight(version), at));
        dropped.push(version);
    }
    dropped
}

fn heap_of(version: &Earlier) -> Heap<'_> {
    let (class, Earlier { path, span, size, removed }) = (|figure: i64| figure.max(1).ilog2(), version);
    if *removed {
        Heap::Removed { size_class: class(*size), lifetime_class: class(span.end - span.start) }
    } else {
        Heap::File(path)
    }
}
