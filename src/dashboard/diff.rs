//! Lays out the difference between two versions of a file as numbered lines.

use std::time::Duration;

use serde::Serialize;
use similar::{ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, only no longer the shortest.
const EFFORT: Duration = Duration::from_millis(250);

#[derive(Serialize)]
pub(super) struct Line {
    kind: &'static str,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
}

/// The changed stretches, each with the lines around it.
pub(super) fn hunks(before: &str, after: &str) -> Vec<Vec<Line>> {
    let diff = TextDiff::configure().timeout(EFFORT).diff_lines(before, after);
    let line = |change: similar::Change<&str>| Line {
        kind: match change.tag() {
            ChangeTag::Equal => "equal",
            ChangeTag::Delete => "delete",
            ChangeTag::Insert => "insert",
        },
        old: change.old_index().map(|index| index + 1),
        new: change.new_index().map(|index| index + 1),
        text: change.value().trim_end_matches(['\r', '\n']).to_owned(),
    };
    diff.grouped_ops(CONTEXT_LINES)
        .iter()
        .map(|group| group.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_line_is_numbered_on_both_sides_and_far_lines_are_left_out() {
        let hunks = hunks("1\n2\n3\n4\n5\n舊\r\n", "1\n2\n3\n4\n5\n新\r\n");
        let lines: Vec<_> = hunks.iter().flatten().map(|l| (l.kind, l.old, l.new, l.text.as_str())).collect();
        assert_eq!(
            lines,
            [
                ("equal", Some(3), Some(3), "3"),
                ("equal", Some(4), Some(4), "4"),
                ("equal", Some(5), Some(5), "5"),
                ("delete", Some(6), None, "舊"),
                ("insert", None, Some(6), "新"),
            ]
        );
    }
}
