//! Reads the policies that a command is about, and points at the source of whatever does not load.

use std::path::{Path, absolute};
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use crate::analysis::{self, Property, Subject, Surroundings};
use crate::base::locale::{Language, say};
use crate::base::text::bytes_without_bom;
use crate::cli::outcome::Failure;
use crate::home::{Home, Settings};
use crate::oversight::surroundings;
use crate::policy::{Builtin, Engine, LoadError, Source};

pub(super) struct Sources {
    builtin: Builtin,
    engine: Engine,
    settings: Settings,
}

/// Why policies do not load.
pub(super) struct Flaw {
    pub file: Option<String>,
    pub line: Option<usize>,
    pub message: String,
    /// The message with the lines at fault.
    shown: String,
}

impl Sources {
    pub fn load(home: &Home, builtin: Option<&Path>) -> Result<Self, Flaw> {
        let builtin = builtin.map_or_else(|| Ok(Builtin::embedded()), Builtin::read)?;
        let texts = builtin.policies.iter().chain([&builtin.schema]);
        let engine = Engine::new(&builtin).map_err(|error| Flaw::among(error, texts))?;
        let settings = Settings::new(home.clone());
        Ok(Self { builtin, engine: engine.with_tools(settings.servers().schemas())?, settings })
    }

    pub fn surroundings(&self) -> Surroundings {
        surroundings(&self.settings)
    }

    /// The home's site policies, read as the gateway reads them.
    pub fn installed(&self) -> Result<Vec<Source>, Flaw> {
        let files = self.settings.policy_files().map_err(|cause| Flaw::plain(cause.to_string()))?;
        Ok(files.iter().map(|file| Source::new(&file.name, &file.text)).collect())
    }

    /// The site policies that `path` proposes. A folder stands for all of them. A file joins the installed
    /// ones, in place of one with its name, as `policy install` would put it.
    pub fn candidate(&self, path: &Path) -> Result<Vec<Source>, Flaw> {
        // The home has no such folder until the first policy is installed.
        // In a fleet that folder holds what `fleet apply` would send.
        let is_installed = self.settings.home().fleet().is_none();
        if is_installed && absolute(path).ok() == absolute(self.settings.home().policies_dir()).ok() {
            return self.installed();
        }
        // Read as site policies it would be empty, and two different sets would pass for the same.
        if path.join("guardrails").is_dir() {
            let path = path.display().to_string();
            return Err(Flaw::plain(say!(Language::of_terminal(), "check-builtin-folder", path = path)));
        }
        if path.is_dir() {
            return Ok(named_from(path, Source::read_folder(path)?));
        }
        self.beside_installed(path, &Source::read(path)?)
    }

    pub fn beside_installed(&self, path: &Path, file: &Source) -> Result<Vec<Source>, Flaw> {
        let mut site = self.installed()?;
        site.retain(|other| other.name != format!("policies/{}", file.name));
        site.push(Source::new(path.display().to_string(), &file.text));
        Ok(site)
    }

    /// The site's own properties: those that a proposed folder brings along, or else the home's.
    fn site_properties(&self, proposed: Option<&Path>) -> Result<Vec<Source>, Flaw> {
        if let Some(folder) = proposed.map(|path| path.join("properties")).filter(|folder| folder.is_dir()) {
            return Ok(named_from(&folder, Source::read_folder(&folder)?));
        }
        let folder = self.settings.home().policies_dir().join("properties");
        if let Some(fleet) = self.settings.home().fleet() {
            let source = |path: String| {
                Some(Source::new(&path, String::from_utf8_lossy(bytes_without_bom(&fleet.document(&path)?))))
            };
            return Ok(fleet.paths("policies/properties/").into_iter().filter_map(source).collect());
        } else if folder.try_exists().is_ok_and(|exists| !exists) {
            return Ok(Vec::new());
        }
        Ok(named_from(Path::new("policies/properties"), Source::read_folder(&folder)?))
    }

    pub fn subject(&self, site: &[Source]) -> Result<Subject, Flaw> {
        let engine = self.engine.with_site(site).map_err(|error| Flaw::among(error, site))?;
        self.examine(engine)
    }

    /// What a gateway on this home decides by, even while the site's policies do not load.
    pub fn in_force(&self) -> Result<Subject, Flaw> {
        self.installed()
            .and_then(|site| self.subject(&site))
            .or_else(|flaw| self.examine(self.engine.with_broken_site(flaw.shown.lines().take(1).collect())))
    }

    fn examine(&self, engine: Engine) -> Result<Subject, Flaw> {
        Subject::new(&self.builtin.schema, Arc::new(engine)).map_err(|cause| Flaw::plain(cause.to_string()))
    }

    /// The policies that are `proposed`, or else the installed ones, and all that is claimed of them.
    pub fn with_properties(&self, proposed: Option<&Path>) -> Result<(Subject, Vec<Property>), Flaw> {
        let subject =
            self.subject(&proposed.map_or_else(|| self.installed(), |path| self.candidate(path))?)?;
        let (builtin, site) = (&self.builtin.properties, self.site_properties(proposed)?);
        let properties = Property::read(&subject, builtin, &site).map_err(|error| match error {
            analysis::Error::Load(error) => Flaw::among(error, builtin.iter().chain(&site)),
            other => Flaw::plain(other.to_string()),
        })?;
        Ok((subject, properties))
    }
}

fn named_from(folder: &Path, sources: Vec<Source>) -> Vec<Source> {
    let rename = |source: Source| Source { name: folder.join(&source.name).display().to_string(), ..source };
    sources.into_iter().map(rename).collect()
}

impl Flaw {
    fn plain(message: String) -> Self {
        Self { file: None, line: None, shown: message.clone(), message }
    }

    fn among<'a>(error: LoadError, sources: impl IntoIterator<Item = &'a Source>) -> Self {
        let mut shown = error.to_string();
        let source = sources.into_iter().find(|source| source.name == error.file);
        if let Some((source, span)) = source.zip(error.span.clone()) {
            let report = Report::new(MietteDiagnostic::new(&shown).with_label(LabeledSpan::underline(span)))
                .with_source_code(NamedSource::new(&source.name, source.text.clone()));
            let handler =
                GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor()).with_wrap_lines(false);
            let mut picture = String::new();
            if handler.render_report(&mut picture, &*report).is_ok() {
                shown = picture.trim_start_matches([' ', '×']).trim_end().to_owned();
            }
        }
        Self { file: Some(error.file), line: error.line, message: error.message, shown }
    }
}

impl From<LoadError> for Flaw {
    fn from(error: LoadError) -> Self {
        Self::among(error, [])
    }
}

impl From<Flaw> for Failure {
    fn from(flaw: Flaw) -> Self {
        Self::new(flaw.shown)
    }
}
