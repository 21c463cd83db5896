//! The one way to change a setting in a TOML file that people also edit. Comments and layout stay as they are,
//! and two edits at once, by whichever processes, both take effect.

use std::fs::File;
use std::io;
use std::path::Path;

use toml_edit::{Document, InlineTable, Item, Value};

use super::durable;
use super::layout::Home;
use super::links::resolve;
use super::lock::{Access, FileLock, PATIENCE};
use super::watched::Watched;

/// Gives the key at the end of `keys` this value in `file`. Whatever is missing on the way is made.
pub fn set_key(home: &Home, file: &Path, keys: &[&str], value: impl Into<Value>) -> io::Result<()> {
    edit_file(home, file, |text| with_key(text, keys, value.into()))
}

/// Replaces the text of `file`, which is empty if there is none, by what `edit` makes of it with [`with_key`].
pub fn edit_file(home: &Home, file: &Path, edit: impl FnOnce(&str) -> io::Result<String>) -> io::Result<()> {
    let _turn = FileLock::acquire(File::open(home.root())?, Access::Exclusive, PATIENCE)?;
    // The file may be a link into a folder under version control.
    let file = resolve(file)?.real;
    // Half of a file that is being saved would replace all of it.
    let raw = Watched::default().bytes(&file)?.unwrap_or_default();
    let text = std::str::from_utf8(&raw).map_err(io::Error::other)?;
    durable::replace_file(&file, edit(text)?)
}

pub fn with_key(text: &str, keys: &[&str], value: Value) -> io::Result<String> {
    let document = Document::parse(text).map_err(io::Error::other)?;
    let present = keys.iter().try_fold(document.as_item(), |item, key| item.get(key));
    if let Some(span) = present.and_then(Item::as_value).and_then(Value::span) {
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
    Ok(document.to_string())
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
