//! A moment, as a flag or a field takes it.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

/// A time, or a span back from `now`.
pub fn moment(text: &str, now: Timestamp) -> Result<Timestamp, &'static str> {
    let ago =
        |span: Span| -> Option<SignedDuration> { span.to_duration(SpanRelativeTo::days_are_24_hours()).ok() };
    let parsed = text.parse().ok().or_else(|| now.checked_sub(ago(text.parse().ok()?)?.abs()).ok());
    parsed.ok_or("give a time with its offset, such as 2030-01-31T09:00:00Z, or a span, such as 2h or 7d")
}

/// A range takes in its start and not its end.
pub fn is_between(at: Timestamp, since: Option<Timestamp>, until: Option<Timestamp>) -> bool {
    since.is_none_or(|since| at >= since) && until.is_none_or(|until| at < until)
}

/// [`moment`] by the system's clock.
pub fn since(text: &str) -> Result<Timestamp, &'static str> {
    moment(text, Timestamp::now())
}

#[cfg(test)]
mod fuzzed {
    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged};

    proptest! {
        #![proptest_config(cases(1000, 200_000))]

        #[test]
        fn a_span_leads_back_and_a_time_is_the_same_whenever_it_is_read(
            text in prop_oneof![damaged("2030-01-31T09:00:00+08:00"), damaged("7d 2h"), damaged("-P1DT30M")],
        ) {
            let (now, hour) = (Timestamp::from_second(1_800_000_000).unwrap(), SignedDuration::from_hours(1));
            let (Ok(read), Ok(later)) = (moment(&text, now), moment(&text, now + hour)) else { return Ok(()) };
            prop_assert!(later == read || read <= now && later == read + hour);
            prop_assert_eq!(moment(&read.to_string(), now), Ok(read));
        }
    }
}
