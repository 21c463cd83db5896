//! How two texts differ, line by line.

use std::time::Duration;

use serde::Serialize;
use similar::{Change, ChangeTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, only no longer the shortest. An agent can write texts that would take minutes.
const EFFORT: Duration = Duration::from_millis(250);

#[derive(Serialize)]
pub struct DiffLine {
    /// `equal`, `delete` or `insert`.
    kind: &'static str,
    old: Option<usize>,
    new: Option<usize>,
    text: String,
}

fn compare<'a>(before: &'a str, after: &'a str) -> TextDiff<'a, 'a, 'a, str> {
    TextDiff::configure().timeout(EFFORT).diff_lines(before, after)
}

/// The changed stretches, each with the lines around it.
pub fn hunks(before: &str, after: &str) -> Vec<Vec<DiffLine>> {
    let diff = compare(before, after);
    let line = |change: Change<&str>| DiffLine {
        kind: match change.tag() {
            ChangeTag::Equal => "equal",
            ChangeTag::Delete => "delete",
            ChangeTag::Insert => "insert",
        },
        old: change.old_index().map(|index| index + 1),
        new: change.new_index().map(|index| index + 1),
        text: change.value().trim_end_matches(['\r', '\n']).to_owned(),
    };
    let stretches = diff.grouped_ops(CONTEXT_LINES);
    stretches.iter().map(|ops| ops.iter().flat_map(|op| diff.iter_changes(op)).map(line).collect()).collect()
}

/// As `diff -u` prints it, without the files' names.
pub fn unified(before: &str, after: &str) -> String {
    compare(before, after).unified_diff().to_string()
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

    #[test]
    fn near_changes_share_a_stretch_and_far_ones_do_not() {
        let before = "a\n1\n2\nb\n1\n2\n3\n4\n5\n6\n7\nc\n";
        let expected = "@@ -1,7 +1,7 @@\n-a\n+A\n 1\n 2\n-b\n+B\n 1\n 2\n 3\n\
                        @@ -9,4 +9,4 @@\n 5\n 6\n 7\n-c\n+C\n\\ No newline at end of file\n";
        assert_eq!(unified(before, before.to_uppercase().trim_end()), expected);
        assert_eq!(unified("", "a\n"), "@@ -0,0 +1 @@\n+a\n");
    }

    #[test]
    fn a_diff_that_gives_up_still_leads_from_the_one_text_to_the_other() {
        // Two kinds of line in no order are the worst case.
        let text = |step: u64| {
            String::from_iter(
                (0..100_000).map(|at: u64| ["a\n", "b\n"][(at * at * step % 8191 % 2) as usize]),
            )
        };
        let (before, after) = (text(3), text(5));
        let mut patched = Vec::from_iter(before.lines());
        let hunks = hunks(&before, &after);
        for lines in hunks.iter().rev() {
            let old = Vec::from_iter(lines.iter().filter_map(|line| line.old));
            let new = lines.iter().filter(|line| line.new.is_some()).map(|line| line.text.as_str());
            patched.splice(old[0] - 1..old[old.len() - 1], new);
        }
        assert!(patched.into_iter().eq(after.lines()));
    }
}
