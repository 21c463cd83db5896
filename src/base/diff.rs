//! How two texts differ, line by line, and which name a slip was meant to be.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use serde::Serialize;

const CONTEXT_LINES: u32 = 3;

#[derive(Serialize)]
pub struct DiffLine<'a> {
    /// `equal`, `delete` or `insert`.
    kind: &'static str,
    old: Option<u32>,
    new: Option<u32>,
    text: &'a str,
    #[serde(skip)]
    with_its_end: &'a str,
}

/// The changed stretches, each with the lines around it.
pub fn hunks<'a>(before: &'a str, after: &'a str) -> Vec<Vec<DiffLine<'a>>> {
    let input = InternedInput::new(before, after);
    // This one gives up the shortest diff where that would take long.
    let changes = Vec::from_iter(Diff::compute(Algorithm::Myers, &input).hunks());
    let line = |kind, old: Option<u32>, new: Option<u32>| {
        let token =
            old.map_or_else(|| input.after[new.unwrap_or(0) as usize], |at| input.before[at as usize]);
        let (whole, [old, new]) = (input.interner[token], [old, new].map(|at| at.map(|at| at + 1)));
        DiffLine { kind, old, new, text: whole.trim_end_matches(['\r', '\n']), with_its_end: whole }
    };
    let equal =
        |old: Range<u32>, new: u32| old.zip(new..).map(|(old, new)| line("equal", Some(old), Some(new)));
    let stretch = |near: &[Hunk]| {
        let lead = near[0].before.start.min(CONTEXT_LINES);
        let (mut old, mut new, mut lines) =
            (near[0].before.start - lead, near[0].after.start - lead, Vec::new());
        for Hunk { before, after } in near {
            lines.extend(equal(old..before.start, new));
            lines.extend(before.clone().map(|at| line("delete", Some(at), None)));
            lines.extend(after.clone().map(|at| line("insert", None, Some(at))));
            (old, new) = (before.end, after.end);
        }
        lines.extend(equal(old..(old + CONTEXT_LINES).min(input.before.len() as u32), new));
        lines
    };
    changes
        .chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT_LINES)
        .map(stretch)
        .collect()
}

/// As `diff -u` prints it, without the files' names.
pub fn unified(before: &str, after: &str) -> String {
    let mut text = String::new();
    for lines in hunks(before, after) {
        let span = |side: fn(&DiffLine) -> Option<u32>| match &Vec::from_iter(lines.iter().filter_map(side))[..]
        {
            [only] => only.to_string(),
            all => format!("{},{}", all.first().unwrap_or(&0), all.len()),
        };
        text += &format!("@@ -{} +{} @@\n", span(|line| line.old), span(|line| line.new));
        for line in &lines {
            let sign = line.old.map_or("+", |_| if line.new.is_some() { " " } else { "-" });
            let end = if line.with_its_end.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            text.extend([sign, line.with_its_end, end]);
        }
    }
    text
}

/// The one of `names` that has the most characters in common with `typed`, if that is at least `share` of both.
pub fn most_like<'a>(typed: &str, names: &[&'a str], share: f32) -> Option<&'a str> {
    let likeness = |name: &str| {
        let mut input = InternedInput::default();
        input.update_before(typed.chars());
        input.update_after(name.chars());
        let diff = Diff::compute(Algorithm::Myers, &input);
        1.0 - (diff.count_additions() + diff.count_removals()) as f32
            / (input.before.len() + input.after.len()).max(1) as f32
    };
    let like =
        names.iter().rev().map(|name| (likeness(name), *name)).filter(|(likeness, _)| *likeness >= share);
    like.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_line_is_numbered_on_both_sides_and_far_lines_are_left_out() {
        let hunks = hunks("1\n2\n3\n4\n5\n舊\r\n", "1\n2\n3\n4\n5\n新\r\n");
        let lines: Vec<_> = hunks.iter().flatten().map(|l| (l.kind, l.old, l.new, l.text)).collect();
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
}
