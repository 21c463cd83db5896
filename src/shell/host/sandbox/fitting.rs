//! Shortens a command's two streams until they fit in one result together. Each keeps its start and its end.

use super::output::{GAP, Output};
use crate::base::fit;

/// The rest is for hints and refused hosts.
const ROOM: usize = fit::ROOM - 2000;

pub(super) fn fit_together(streams: [(String, bool); 2], overwritten: usize) -> Output {
    let wanted = streams.each_ref().map(|(text, _)| fit::size(text));
    let (shares, mut truncated) = (fit::shares(&wanted, ROOM), false);
    let [stdout, stderr] = [0, 1].map(|at| {
        let ((text, has_gap), fits) = (&streams[at], wanted[at] == shares[at]);
        truncated |= *has_gap || !fits;
        if fits { text.clone() } else { shorten(text, *has_gap, shares[at]) }
    });
    Output { stdout, stderr, truncated, overwritten }
}

/// A gap that is there already is widened.
fn shorten(text: &str, has_gap: bool, room: usize) -> String {
    let gap = || {
        let (before, rest) = text.split_once(GAP[0])?;
        let (count, after) = rest.split_once(GAP[1])?;
        Some((before, after, count.parse::<usize>().ok()?.checked_add(before.len() + after.len())?))
    };
    let (before, after, bytes) = has_gap.then(gap).flatten().unwrap_or((text, text, text.len()));
    let (head, tail) = (fit::start(before, room / 2 - 50), fit::end(after, room / 2 - 50));
    format!("{head}{}{}{}{tail}", GAP[0], bytes - head.len() - tail.len(), GAP[1])
}
