//! The mirrors in Maven's `settings.xml`. The file is written anew from three fields of each, so nothing else of it
//! can come along.

use crate::shell::host::machine::urls::without_logins;

pub(super) fn mirrors(settings: &str) -> String {
    let mirror = |text: &str| {
        let field = |name| elements(text, name).next().map(str::trim).filter(|value| !value.contains('<'));
        let (id, of, url) =
            (field("id").unwrap_or("mirror"), field("mirrorOf")?, without_logins(field("url")?)?);
        Some(format!("    <mirror><id>{id}</id><mirrorOf>{of}</mirrorOf><url>{url}</url></mirror>\n"))
    };
    let all: String = elements(&without_comments(settings), "mirror").filter_map(mirror).collect();
    if all.is_empty() { all } else { format!("<settings>\n  <mirrors>\n{all}  </mirrors>\n</settings>\n") }
}

pub fn without_comments(xml: &str) -> String {
    let mut pieces = xml.split("<!--");
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("-->")?.1))).collect()
}

fn elements<'a>(xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (opening, closing) = (format!("<{name}>"), format!("</{name}>"));
    let pieces: Vec<&str> = xml.split(&opening).skip(1).collect();
    pieces.into_iter().filter_map(move |piece| Some(piece.split_once(&closing)?.0))
}
