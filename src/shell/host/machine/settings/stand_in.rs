//! A file that a command finds in place of one of the user's.

#[derive(Clone, Debug, PartialEq)]
pub struct StandIn {
    pub name: String,
    pub text: String,
}

impl StandIn {
    /// `None` if there is nothing to say.
    pub(super) fn of(name: &str, text: String) -> Option<Self> {
        (!text.trim().is_empty()).then(|| Self { name: name.to_owned(), text })
    }

    /// Where its program looks for it, counted from the home, if no variable says otherwise.
    pub fn usual_place(&self) -> &str {
        match self.name.as_str() {
            "gitconfig" => ".gitconfig",
            "gitignore" => ".config/git/ignore",
            "known_hosts" => ".ssh/known_hosts",
            "pip.conf" => ".config/pip/pip.conf",
            "npmrc" => ".npmrc",
            "cargo.toml" => ".cargo/config.toml",
            "uv.toml" => ".config/uv/uv.toml",
            "mise.toml" => ".config/mise/config.toml",
            "maven.xml" => ".m2/settings.xml",
            other => other,
        }
    }
}
