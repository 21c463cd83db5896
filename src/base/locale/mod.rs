//! Operator-facing text, in English and Traditional Chinese.
//!
//! Every message exists in both languages with the same variables. The one exception is
//! `policy-<id>`: a policy's English is its own `@reason`, so only the translation is kept here.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use fluent_templates::{LanguageIdentifier, langid};

pub use fluent_templates::fluent_bundle::FluentValue as Value;

// Parsed on first use, so a process that says nothing to an operator never pays for it.
fluent_templates::static_loader! {
    static MESSAGES = {
        locales: "./src/locales",
        fallback_language: "en",
        // Isolation marks would end up inside ids and commands that people copy.
        customise: |bundle| bundle.set_use_isolating(false),
    };
}

/// A message in a language: `say!(language, "ops-count", count = 3)`.
///
/// Values are strings or numbers; numbers choose plural forms.
macro_rules! say {
    ($language:expr, $key:expr $(, $name:ident = $value:expr)* $(,)?) => {
        $language.format($key, &[$((stringify!($name), $crate::base::locale::Value::from($value))),*])
    };
}

pub(crate) use say;

/// A language that operators can read cedarchest in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// English, also used for every language that has no translation.
    #[default]
    English,
    /// Traditional Chinese, used for every Chinese locale.
    Chinese,
}

impl Language {
    /// The language of this process's locale, with POSIX's order of precedence.
    pub fn of_terminal() -> Self {
        ["LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .filter_map(|name| std::env::var(name).ok())
            .find(|locale| !locale.is_empty())
            .and_then(|locale| Self::of_tag(&locale))
            .unwrap_or_default()
    }

    /// The language that an `Accept-Language` header prefers among ours.
    pub fn of_browser(accept_language: &str) -> Self {
        let offers = accept_language.split(',').filter_map(|offer| {
            let (tag, weight) = offer.split_once(';').unwrap_or((offer, "q=1"));
            let weight: f32 = weight.trim().strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse().ok()?;
            Some((Self::of_tag(tag)?, weight)).filter(|_| weight > 0.0)
        });
        offers.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default().0
    }

    /// The language of a tag such as `zh-Hant-TW` or a locale such as `zh_TW.UTF-8`, if we have it.
    pub fn of_tag(tag: &str) -> Option<Self> {
        match tag.trim().split(['-', '_', '.', '@']).next()?.to_ascii_lowercase().as_str() {
            "en" => Some(Self::English),
            "zh" => Some(Self::Chinese),
            _ => None,
        }
    }

    /// The BCP 47 tag, as HTML's `lang` takes it.
    pub fn tag(self) -> &'static str {
        match self {
            Self::English => "en",
            Self::Chinese => "zh-TW",
        }
    }

    /// The message `key` with its variables filled in. [`say!`] is the short way to call this.
    ///
    /// An unknown key or a missing variable gives the key in brackets, which is easy to spot.
    pub fn format(self, key: &str, values: &[(&str, Value<'_>)]) -> String {
        self.lookup(key, values).unwrap_or_else(|| format!("[{key}]"))
    }

    /// A refusal's text: the translation of the policy that explains it, else `english` itself.
    ///
    /// The first of `policies` is the one whose `@reason` the refusal carries. A site's own policy
    /// has no translation and is shown as its author wrote it.
    pub fn refusal(self, policies: &[impl AsRef<str>], english: &str) -> String {
        policies
            .first()
            .and_then(|id| self.lookup(&format!("policy-{}", id.as_ref()), &[]))
            .unwrap_or_else(|| english.to_owned())
    }

    /// As [`Language::format`], for a message that may not exist.
    pub fn lookup(self, key: &str, values: &[(&str, Value<'_>)]) -> Option<String> {
        let values: HashMap<_, _> = values.iter().cloned().collect();
        MESSAGES.lookup_single_language(&self.identifier(), key, Some(&values)).ok()
    }

    fn identifier(self) -> LanguageIdentifier {
        match self {
            Self::English => langid!("en"),
            Self::Chinese => langid!("zh-TW"),
        }
    }
}
