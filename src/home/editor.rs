//! The one way to change a setting in a TOML file that people also edit. Comments and layout stay as they are,
//! and two edits at once, by whichever processes, both take effect.

use std::fs::File;
use std::io;
use std::path::Path;

use toml_edit::{Document, InlineTable, Item, Value};

use super::layout::Home;
use super::links::resolve;
use super::lock::{Access, FileLock, PATIENCE};
use super::watched::Watched;
use crate::base::Refusal;
use crate::base::text::BOM;

/// Gives the key at the end of `keys` this value in `file`. Whatever is missing on the way is made.
pub fn set_key(home: &Home, file: &Path, keys: &[&str], value: impl Into<Value>) -> Result<(), Refusal> {
    edit_file(home, file, |text| {
        with_key(text, keys, value.into()).map_err(|cause| unchanged(home, file, cause))
    })
}

/// Replaces the text of `file`, which is empty if there is none, by what `edit` makes of it with [`with_key`].
pub fn edit_file(
    home: &Home,
    file: &Path,
    edit: impl FnOnce(&str) -> Result<String, Refusal>,
) -> Result<(), Refusal> {
    let failed = |cause| unchanged(home, file, cause);
    let turn = File::open(home.root()).and_then(|root| FileLock::acquire(root, Access::Exclusive, PATIENCE));
    let _turn = turn.map_err(failed)?;
    // The file may be a link into a folder under version control.
    let file = if home.fleet().is_some() { file.to_owned() } else { resolve(file).map_err(failed)?.real };
    home.alter(|files| {
        // Half of a file that is being saved would replace all of it.
        let raw = Watched::of(home).bytes(&file).map_err(failed)?.unwrap_or_default();
        let text = std::str::from_utf8(&raw).map_err(io::Error::other).map_err(failed)?;
        files.replace(&file, edit(text)?).map_err(failed)
    })
}

fn unchanged(home: &Home, file: &Path, cause: io::Error) -> Refusal {
    Refusal::storage(
        format_args!("change {}", file.strip_prefix(home.root()).unwrap_or(file).display()),
        cause,
    )
}

pub fn with_key(text: &str, keys: &[&str], value: Value) -> io::Result<String> {
    let document = Document::parse(text).map_err(io::Error::other)?;
    let present = keys.iter().try_fold(document.as_item(), |item, key| item.get(key));
    if let Some(span) = present.and_then(Item::as_value).and_then(Value::span) {
        let value = with_line_ends_of(text, &value.to_string());
        return Ok(format!("{}{value}{}", &text[..span.start], &text[span.end..]));
    }
    let mut document = document.into_mut();
    let mut item = document.as_item_mut();
    for key in keys {
        let empty = if item.is_inline_table() { InlineTable::new().into() } else { toml_edit::table() };
        let table = item.as_table_like_mut();
        let table = table.ok_or_else(|| io::Error::other(format!("`{key}` is not inside a table")))?;
        item = table.entry(key).or_insert(empty);
    }
    *item = value.into();
    let mark = if text.starts_with(BOM) { BOM } else { "" };
    Ok(format!("{mark}{}", with_line_ends_of(text, &document.to_string())))
}

/// As [`with_key`], for a list. An entry that stays keeps the comments above and after it.
pub fn with_list(text: &str, keys: &[&str], entries: &[String]) -> io::Result<String> {
    let document = Document::parse(text).map_err(io::Error::other)?;
    let old = keys.iter().try_fold(document.as_item(), |item, key| item.get(key)).and_then(Item::as_array);
    let Some((whole, old)) = old.and_then(|old| Some((old.span()?, old))) else {
        return with_key(text, keys, entries.iter().collect());
    };
    let spans = || old.iter().filter_map(Value::span);
    let gaps = [whole.start + 1].into_iter().chain(spans().map(|it| it.end));
    let gaps = gaps.zip(spans().map(|it| it.start).chain([whole.end - 1]));
    let gaps: Vec<(String, String)> = gaps.map(|(from, to)| comments_in(&text[from..to])).collect();
    if gaps.iter().all(|(after, above)| after.is_empty() && above.is_empty()) {
        return with_key(text, keys, entries.iter().collect());
    }
    let line = |entry: &String| {
        let at = old.iter().position(|it| it.as_str().is_some_and(|it| it.eq_ignore_ascii_case(entry)));
        let (above, after) = at.map_or(("", ""), |at| (&gaps[at].1, &gaps[at + 1].0));
        format!("{above}    {},{after}\n", Value::from(entry))
    };
    let list =
        format!("[{}\n{}{}]", gaps[0].0, entries.iter().map(line).collect::<String>(), gaps[old.len()].1);
    with_key(text, keys, list.parse().map_err(io::Error::other)?)
}

/// Of what stands between two entries: the comment after the first, and the lines of comments above the second.
fn comments_in(gap: &str) -> (String, String) {
    let mut comments = gap.lines().map(|line| line.find('#').map(|at| &line[at..]));
    let after = comments.next().flatten().map(|comment| format!(" {comment}")).unwrap_or_default();
    (after, comments.flatten().flat_map(|comment| ["    ", comment, "\n"]).collect())
}

fn with_line_ends_of(file: &str, text: &str) -> String {
    if file.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_value_changes() {
        let saved = "\u{feff}# ours\r\n[a]\r\nb  =  false # why\r\n";
        assert_eq!(with_key(saved, &["a", "b"], true.into()).unwrap(), saved.replace("false", "true"));
    }

    #[test]
    fn a_list_keeps_its_comments_and_the_file_its_mark_and_line_ends() {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let before =
            saved("a = [ # tools\n  # risky\n  'Bash', # ticket 12\n  'read', # goes\n  'x#y' # last\n]\n");
        let edited = with_list(&before, &["a"], &["bash", "x#y", "new"].map(String::from)).unwrap();
        let after =
            "a = [ # tools\n    # risky\n    \"bash\", # ticket 12\n    \"x#y\", # last\n    \"new\",\n]\n";
        assert_eq!(edited, saved(after));
        assert_eq!(with_list(&edited, &["b"], &[]).unwrap(), saved(&format!("{after}b = []\n")));
    }

    #[test]
    fn a_missing_key_is_added_where_it_belongs() {
        for text in ["", "# ours\n[a]\nc = 1\n", "a = { c = 1 }\n", "a.c = 1\n"] {
            let edited = with_key(text, &["a", "d", "b"], true.into()).unwrap();
            let table: toml::Table = edited.parse().unwrap();
            assert_eq!(table["a"]["d"]["b"].as_bool(), Some(true), "{edited}");
            assert_eq!(table["a"].get("c").is_some(), !text.is_empty());
            assert_eq!(edited.contains("# ours"), text.contains("# ours"));
        }
        assert!(with_key("a = 1", &["a", "b"], true.into()).is_err());
    }

    #[test]
    fn edits_at_the_same_time_all_take_effect() {
        let folder = tempfile::tempdir().unwrap();
        let home = &Home::locate(Some(folder.path().into())).unwrap();
        std::thread::scope(|scope| {
            for key in ["a", "b", "c", "d", "e", "f", "g", "h"] {
                scope.spawn(move || set_key(home, &home.config_file(), &["all", key], true).unwrap());
            }
        });
        let table: toml::Table = std::fs::read_to_string(home.config_file()).unwrap().parse().unwrap();
        assert_eq!(table["all"].as_table().unwrap().len(), 8);
    }
}
