//! A library's error keeps its particulars in its sources.

use std::error::Error;

fn chain<'a>(error: &'a (dyn Error + 'a)) -> impl Iterator<Item = String> {
    std::iter::successors(Some(error), |&cause| cause.source()).map(ToString::to_string)
}

/// The innermost, such as "Connection refused".
pub fn root_cause(error: &dyn Error) -> String {
    chain(error).last().unwrap_or_default()
}

/// From the outermost inwards, without those that have been quoted already.
pub fn with_causes(error: &dyn Error) -> String {
    let add =
        |said: String, cause: String| if said.contains(&cause) { said } else { format!("{said}: {cause}") };
    chain(error).reduce(add).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Layer(&'static str, #[source] Option<Box<Layer>>);

    #[test]
    fn a_cause_is_said_once() {
        let wrap = |inner, text| Some(Box::new(Layer(text, inner)));
        let error = ["refused", "no route: refused", "cannot send"].into_iter().fold(None, wrap).unwrap();
        assert_eq!(with_causes(&error), "cannot send: no route: refused");
        assert_eq!(root_cause(&error), "refused");
    }
}
