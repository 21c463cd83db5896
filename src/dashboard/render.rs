//! Turns a template and its values into HTML. Every value is escaped and has its invisible characters spelled
//! out; no template and no helper marks text as safe.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::http::HeaderMap;
use axum::http::header::ACCEPT_LANGUAGE;
use axum::response::{Html, IntoResponse, Response};
use include_dir::{Dir, include_dir};
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, Error, State, Value, context, escape_formatter};

use super::respond::refused;
use super::{assets, cookies, highlight};
use crate::audit::TERMINAL;
use crate::base::locale::{self, Language};
use crate::base::text::spell_out;
use crate::base::{Code, Refusal};
use crate::http::status_of;

pub(super) const THEMES: [&str; 3] = ["system", "light", "dark"];

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/dashboard/templates");

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_loader(|name| Ok(TEMPLATES.get_file(name).and_then(|file| file.contents_utf8())));
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            escape_formatter(out, state, &spell_out(text, &['\n', '\t']).into())
        }
        _ if value.is_none() => Ok(()),
        _ => escape_formatter(out, state, value),
    });
    environment.add_global("TERMINAL", TERMINAL);
    environment.add_function("t", translate);
    environment.add_function("link", link);
    environment.add_function("asset", assets::url);
    environment.add_function("reason", |state: &State, id: String, english: String| {
        language_of(state).refusal(&[id], &english)
    });
    environment.add_filter("highlight", |source: String| Value::from(Serde(highlight::pieces(&source))));
    environment.add_filter("bytes", bytes);
    environment.add_filter("number", number);
    environment
});

/// How one browser wants its pages.
#[derive(Clone, Copy)]
pub(super) struct Reader {
    pub language: Language,
    theme: &'static str,
}

impl Reader {
    pub fn of(request: &HeaderMap) -> Self {
        let accepted = request.get(ACCEPT_LANGUAGE).and_then(|header| header.to_str().ok());
        let language = cookies::get(request, cookies::LANGUAGE)
            .and_then(|tag| Language::of_tag(&tag))
            .unwrap_or_else(|| Language::of_browser(accepted.unwrap_or_default()));
        let theme = cookies::get(request, cookies::THEME);
        let theme = THEMES.into_iter().find(|known| Some(*known) == theme.as_deref()).unwrap_or(THEMES[0]);
        Self { language, theme }
    }

    pub fn render(self, template: &str, values: Value) -> Response {
        let values = context! { language => self.language.tag(), theme => self.theme, ..values };
        match ENVIRONMENT.get_template(template).and_then(|template| template.render(values)) {
            Ok(html) => Html(html).into_response(),
            Err(error) => {
                tracing::error!("a page did not render: {error:#}");
                refused(&Refusal::new(Code::Internal, format!("The page did not render: {error}")))
            }
        }
    }

    /// The page for a refusal. `frame` is empty for someone who is not signed in.
    pub fn problem(self, refusal: &Refusal, frame: Value) -> Response {
        let values = context! {
            problem => self.wording(refusal),
            code => refusal.code.to_string(),
            policies => Serde(&refusal.policies),
            ..frame
        };
        (status_of(refusal), self.render("problem.html", values)).into_response()
    }

    /// A refusal in the reader's language. One with no translation keeps its English, after a line that has.
    pub fn wording(self, refusal: &Refusal) -> String {
        let text = refusal.text(self.language);
        if self.language == Language::English || text != refusal.message {
            return text;
        }
        let kind = match refusal.code {
            Code::NotFound | Code::InvalidArguments | Code::RevisionConflict | Code::HistoryGone => {
                refusal.code.into()
            }
            _ => "other",
        };
        format!("{} {text}", self.language.format(&format!("dash-refused-{kind}"), &[]))
    }
}

fn language_of(state: &State) -> Language {
    state.lookup("language").and_then(|tag| Language::of_tag(tag.as_str()?)).unwrap_or_default()
}

/// `t("hits", count=3)` is the message `dash-hits`.
fn translate(state: &State, key: String, arguments: Kwargs) -> Result<String, Error> {
    let mut values = Vec::new();
    for name in arguments.args() {
        let value: Value = arguments.get(name)?;
        let number = value.as_i64().filter(|_| value.is_number());
        values.push((name, number.map_or_else(|| value.to_string().into(), locale::Value::from)));
    }
    Ok(language_of(state).format(&format!("dash-{key}"), &values))
}

/// `link(page=2, q=none)` is this page's query string with those parameters set or dropped.
fn link(state: &State, changes: Kwargs) -> Result<String, Error> {
    let query = state.lookup("query").unwrap_or_default();
    let mut parameters = BTreeMap::new();
    for name in query.try_iter()? {
        parameters.insert(name.to_string(), query.get_item(&name)?);
    }
    for name in changes.args() {
        parameters.insert(name.to_owned(), changes.get(name)?);
    }
    let kept = parameters.iter().filter(|(_, value)| !value.is_none());
    let mut link = url::form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
    Ok(link.extend_pairs(kept.map(|(name, value)| (name, value.to_string()))).finish())
}

fn bytes(count: u64) -> String {
    let Some((unit, shift)) =
        [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, by)| count >> by > 0)
    else {
        return format!("{count} B");
    };
    let size = format!("{:.1}", count as f64 / f64::from(1 << shift));
    format!("{} {unit}", size.trim_end_matches(".0"))
}

/// Both languages group digits by threes.
fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_template_parses_marks_nothing_safe_and_names_only_messages_that_exist() {
        let named = regex::Regex::new(r#"\bt\(["']([\w-]*\w)["']"#).unwrap();
        let messages = include_str!("../locales/en/dashboard.ftl");
        for file in TEMPLATES.files() {
            let source = file.contents_utf8().unwrap();
            ENVIRONMENT.get_template(file.path().to_str().unwrap()).unwrap();
            assert!(!source.contains("safe") && !source.contains("autoescape"), "{:?}", file.path());
            for found in named.captures_iter(source) {
                assert!(messages.contains(&format!("\ndash-{} =", &found[1])), "{}", &found[1]);
            }
        }
    }

    #[test]
    fn sizes_are_short_and_binary() {
        assert_eq!(
            [0, 1023, 1536, 10 << 20, 1 << 30].map(bytes),
            ["0 B", "1023 B", "1.5 KiB", "10 MiB", "1 GiB"]
        );
    }
}
