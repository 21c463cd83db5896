//! The user that the gateway runs as: their home, and what their login shell and the gateway were told.

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) type Environment = BTreeMap<String, String>;

pub(super) struct User {
    /// As it is spelled.
    pub home: PathBuf,
    pub login: Environment,
    pub gateway: Environment,
}

impl User {
    /// Without asking the login shell.
    pub fn of_gateway() -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        Self {
            home: home.unwrap_or_else(|| "/nonexistent".into()),
            login: Environment::new(),
            gateway: std::env::vars_os().filter_map(as_text).collect(),
        }
    }

    /// The login shell's value, then the gateway's.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        [self.login.get(name), self.gateway.get(name)]
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|it| !it.is_empty())
    }

    pub fn paths(&self) -> Vec<&str> {
        self.values("PATH").collect()
    }

    /// The places that a variable names.
    pub fn places(&self, name: &str) -> impl Iterator<Item = PathBuf> + use<'_> {
        self.values(name).filter_map(|value| self.expand(value))
    }

    /// The place that a variable names, or else `usual` in the home.
    pub fn place(&self, name: &str, usual: &str) -> PathBuf {
        self.places(name).next().unwrap_or_else(|| self.home.join(usual))
    }

    pub fn config(&self, relative: &str) -> PathBuf {
        self.place("XDG_CONFIG_HOME", ".config").join(relative)
    }

    /// `None` for a relative path.
    pub fn expand(&self, path: &str) -> Option<PathBuf> {
        let whole = path.strip_prefix("~/").map_or_else(|| PathBuf::from(path), |rest| self.home.join(rest));
        whole.is_absolute().then_some(whole)
    }
}
