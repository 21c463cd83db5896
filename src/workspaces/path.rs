//! A path inside a workspace. It is normalised before it is checked, decided on or opened, so one spelling
//! stands for one file.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use unicode_normalization::{UnicodeNormalization, is_nfc};
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::base::text::{excerpt, folded};
use crate::base::{Code, Refusal};

/// The longest name that common file systems store.
const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct WorkspacePath(String);

impl WorkspacePath {
    pub const MAX_LEVELS: usize = 4;

    /// The path of an entry found on disk, if its name keeps the rules exactly as it is spelled.
    pub fn found(folder: Option<&Self>, name: &str) -> Option<Self> {
        let shallow = folder.is_none_or(|folder| folder.names().count() < Self::MAX_LEVELS);
        (shallow && (name.is_ascii() || is_nfc(name)) && check_name(name).is_ok())
            .then(|| Self(folder.map_or_else(|| name.to_owned(), |folder| [&folder.0, "/", name].concat())))
    }

    /// A path in `folder` for a name from elsewhere, which need not keep the rules.
    pub fn fitting(folder: Option<&Self>, name: &str) -> Result<Self, Refusal> {
        const MAX_BYTES: usize = 120;
        let name: String = name.nfc().map(|c| if is_allowed(c) { c } else { '_' }).collect();
        let name =
            name.trim_start_matches(|c| c == '.' || c == ' ' || is_mark(c)).trim_end_matches(['.', ' ']);
        let (stem, extension) = split_extension(if name.is_empty() { "file" } else { name });
        let stem = stem[..stem.floor_char_boundary(MAX_BYTES - extension.len())].trim_end();
        format!("{}{stem}{extension}", folder.map(|folder| format!("{folder}/")).unwrap_or_default()).parse()
    }

    /// `a/b.txt` as `a/b (2).txt`.
    pub fn numbered(&self, number: usize) -> Self {
        let ((stem, extension), number) = (split_extension(self.file_name()), format!(" ({number})"));
        let stem = &stem[..stem.floor_char_boundary(MAX_NAME_BYTES - extension.len() - number.len())];
        Self(format!("{}{stem}{number}{extension}", &self.0[..self.0.len() - self.file_name().len()]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(folder, _)| Self(folder.to_owned()))
    }

    pub fn is_below(&self, folder: &Self) -> bool {
        self.0.strip_prefix(&folder.0).is_some_and(|rest| rest.starts_with('/'))
    }

    /// What two paths have in common when a file system that ignores case takes them for one.
    pub fn folded(&self) -> String {
        folded(&self.0)
    }
}

impl FromStr for WorkspacePath {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let path: String = text.nfc().collect();
        match check(&path) {
            Ok(()) => Ok(Self(path)),
            Err(rule) => Err(Refusal::new(Code::InvalidPath, format!("The path {} {rule}.", excerpt(text)))),
        }
    }
}

impl fmt::Display for WorkspacePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

fn split_extension(name: &str) -> (&str, &str) {
    let dot = name.rfind('.').filter(|dot| name.len() - dot <= 16).unwrap_or(name.len());
    name.split_at(name[..dot].strip_suffix(".tar").map_or(dot, str::len))
}

fn check(path: &str) -> Result<(), String> {
    if path.is_empty() {
        return Err("is empty. Give a relative path such as notes/today.md".into());
    }
    if path.starts_with('/') {
        return Err(
            "starts with `/` (U+002F). Give it relative to the workspace, as in notes/today.md".into()
        );
    }
    let levels = path.split('/').count();
    if levels > WorkspacePath::MAX_LEVELS {
        return Err(format!("has {levels} levels. Use at most {}", WorkspacePath::MAX_LEVELS));
    }
    path.split('/').try_for_each(check_name)
}

fn check_name(name: &str) -> Result<(), String> {
    if let Some(c) = name.chars().find(|c| !is_allowed(*c)) {
        return Err(format!(
            "contains U+{:04X} ({c:?}). A name may hold only letters, digits, inner spaces and -_.()（）; replace it",
            u32::from(c)
        ));
    }
    match name.chars().next() {
        None => Err("has an empty name in it. Remove the doubled or final `/`".into()),
        Some('.') => {
            Err("has a name that starts with `.` (U+002E). Start it with a letter or a digit".into())
        }
        Some(c) if c == ' ' || name.ends_with(' ') => {
            Err("has a name that starts or ends with a space (U+0020). Remove the space".into())
        }
        Some(c) if is_mark(c) => Err(format!(
            "has a name that starts with the combining mark U+{:04X}. Put a letter first",
            u32::from(c)
        )),
        Some(_) if name.len() > MAX_NAME_BYTES => {
            Err(format!("has a name of {} bytes. Shorten it to {MAX_NAME_BYTES} bytes of UTF-8", name.len()))
        }
        Some(_) => Ok(()),
    }
}

fn is_allowed(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric() || matches!(c, ' ' | '-' | '_' | '.' | '(' | ')');
    }
    let group = c.general_category_group();
    let written = matches!(group, GeneralCategoryGroup::Letter | GeneralCategoryGroup::Number) || is_mark(c);
    (written && !is_invisible(c)) || matches!(c, '（' | '）')
}

/// Vowel signs and tone marks are part of the letters of Devanagari, Thai, Arabic and many more.
fn is_mark(c: char) -> bool {
    !c.is_ascii()
        && matches!(c.general_category(), GeneralCategory::NonspacingMark | GeneralCategory::SpacingMark)
}

/// The letters and marks that Unicode lists as default ignorable: they would give two names one look.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0x034F | 0x115F | 0x1160 | 0x17B4 | 0x17B5 | 0x180B..=0x180F | 0x3164 | 0xFE00..=0xFE0F | 0xFFA0 | 0xE0100..=0xE01EF
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn any_name_is_made_to_fit_and_keeps_its_extension() {
        let long = format!("{}.tar.gz", "界".repeat(200));
        for (name, fitted) in [
            ("Q1, 100%: final?.csv", "Q1_ 100__ final_.csv"),
            ("../../.bashrc", "_.._.bashrc"),
            (" . ", "file"),
            ("\u{301}e\u{301}\u{202e}\0.pdf ", "é__.pdf"),
            (&long, &format!("{}.tar.gz", "界".repeat(37))),
        ] {
            assert_eq!(WorkspacePath::fitting(None, name).unwrap().as_str(), fitted);
        }
        let numbered = |path: &str| path.parse::<WorkspacePath>().unwrap().numbered(2).0;
        assert_eq!(["a.b/c", "a/b.tar.gz"].map(numbered), ["a.b/c (2)", "a/b (2).tar.gz"]);
        assert!(numbered(&"x".repeat(255)).parse::<WorkspacePath>().is_ok());
    }

    #[test]
    fn letters_of_every_script_are_accepted() {
        for path in [
            "筆記/第〇章（草稿）.md",
            "हिन्दी/टिप्पणी.txt",
            "ที่นี่.txt",
            "مُذَكِّرَة",
            "한글 노트",
            "a/b/c/d (1).e-f_g",
            "ラーメン々",
        ] {
            assert!(path.parse::<WorkspacePath>().is_ok(), "{path}");
        }
    }

    #[test]
    fn a_refusal_names_the_rule_and_the_character() {
        let long = "界".repeat(86);
        for (path, named) in [
            ("9.52\u{202F}AM.txt", "U+202F"),
            ("a\u{3164}b", "U+3164"),
            ("a\u{FE0F}", "U+FE0F"),
            ("a\\b", "U+005C"),
            ("a\0", "U+0000"),
            ("\u{301}a", "combining mark U+0301"),
            ("/etc/passwd", "relative"),
            ("../a", "starts with `.`"),
            ("a/.git/b", "starts with `.`"),
            ("a//b", "empty name"),
            ("a/", "empty name"),
            ("a /b", "space"),
            ("a/b/c/d/e", "5 levels"),
            ("", "is empty"),
            (&long, "258 bytes"),
        ] {
            let refusal = path.parse::<WorkspacePath>().unwrap_err();
            assert_eq!(refusal.code, Code::InvalidPath);
            assert!(refusal.message.contains(named), "{path:?}: {}", refusal.message);
        }
    }

    #[test]
    fn a_decomposed_name_is_the_composed_one_but_is_not_taken_from_disk() {
        assert_eq!("u\u{308}.txt".parse::<WorkspacePath>().unwrap().as_str(), "\u{FC}.txt");
        assert_eq!(WorkspacePath::found(None, "u\u{308}.txt"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_accepted_path_is_stable_and_cannot_climb(text in "([aA界./ \u{308}\u{212B}]|\\PC){0,9}") {
            if let Ok(path) = text.parse::<WorkspacePath>() {
                prop_assert_eq!(&path.as_str().parse::<WorkspacePath>().unwrap(), &path);
                prop_assert_eq!(&text.nfd().collect::<String>().parse::<WorkspacePath>().unwrap(), &path);
                prop_assert!(path.names().all(|name| !name.is_empty() && !name.starts_with('.')));
                let walked = path.names().try_fold(None, |folder, name| WorkspacePath::found(folder.as_ref(), name).map(Some));
                prop_assert_eq!(walked.flatten(), Some(path));
            }
        }
    }
}
