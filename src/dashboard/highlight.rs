//! Splits Cedar source into coloured pieces. The pieces, joined, are the source; templates escape them.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

const CLASSES: [&str; 6] = ["comment", "string", "annotation", "keyword", "variable", "literal"];

/// One group per entry of [`CLASSES`], in that order.
static TOKEN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?x) (//.*)
        | ("(?:\\.|[^"\\])*")
        | (@\w+)
        | \b(permit|forbid|when|unless|if|then|else|in|is|has|like)\b
        | \b(principal|action|resource|context)\b
        | \b(true|false|[0-9]+)\b"#,
    )
});

#[derive(Serialize)]
pub(super) struct Piece<'a> {
    class: &'static str,
    text: &'a str,
}

pub(super) fn pieces(source: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in TOKEN.iter().flat_map(|token| token.captures_iter(source)) {
        for (class, token) in CLASSES.into_iter().zip(found.iter().skip(1)) {
            let Some(token) = token else { continue };
            pieces.push(Piece { class: "", text: &source[done..token.start()] });
            pieces.push(Piece { class, text: token.as_str() });
            done = token.end();
        }
    }
    pieces.push(Piece { class: "", text: &source[done..] });
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_inside_strings_and_comments_are_not_keywords() {
        let source = "@id(\"a \\\" when // b\") forbid // permit \"\n{ context.inside < 12 } \"草稿";
        let pieces = pieces(source);
        let coloured: Vec<_> =
            pieces.iter().filter(|p| !p.class.is_empty()).map(|p| (p.class, p.text)).collect();
        assert_eq!(
            coloured,
            [
                ("annotation", "@id"),
                ("string", "\"a \\\" when // b\""),
                ("keyword", "forbid"),
                ("comment", "// permit \""),
                ("variable", "context"),
                ("literal", "12"),
            ]
        );
        assert_eq!(pieces.iter().map(|piece| piece.text).collect::<String>(), source);
    }
}
