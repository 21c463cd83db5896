//! `config.toml`. Each section is valid or invalid by itself, and an invalid one never yields defaults.

use std::collections::BTreeMap;

use strum::{Display, EnumIter, EnumString};
use toml::Table;

use super::preset::Preset;
use super::section::{self, Invalid, Section};

pub(super) const FILE: &str = "config.toml";

#[derive(Clone, Debug)]
pub struct Config {
    pub computer_use: Result<ComputerUse, Invalid>,
    pub workspaces: Result<Limits, Invalid>,
    pub permission: Result<Permission, Invalid>,
    pub audit: Result<Retention, Invalid>,
    pub notifications: Result<Notifications, Invalid>,
    /// `[labels.keep_minutes]`: how long each label lasts after its employee last saw what gives it.
    pub label_minutes: Result<BTreeMap<String, i64>, Invalid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Runtime {
    Docker,
    None,
}

#[derive(Clone, Debug)]
pub struct ComputerUse {
    pub runtime: Runtime,
    pub image: String,
    pub max_sessions: i64,
}

impl ComputerUse {
    pub const DEFAULT_IMAGE: &str = "cedarchest-browser:latest";
}

/// `[computer_use.workspaces]`. The default is the stand-in for an invalid section: off, with no room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    pub enabled: bool,
    pub max_per_agent: i64,
    pub max_bytes: i64,
    pub max_files: i64,
    pub max_file_bytes: i64,
    pub retention_days: i64,
    pub min_free_bytes: i64,
    pub admin_approval_minutes: i64,
}

#[derive(Clone, Debug)]
pub struct Permission {
    pub default_preset: Option<Preset>,
    pub approval_seconds: i64,
}

/// `[audit]`: how long the logs' rows are kept, and how much each log's closed files may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub keep_days: i64,
    pub max_bytes: u64,
}

impl Retention {
    pub const DEFAULT: Self = Self { keep_days: 90, max_bytes: 4 << 30 };

    /// Whether a log of this size is near enough to the ceiling for everyone's allowance to shrink.
    pub fn is_crowded_by(self, closed_bytes: u64) -> bool {
        closed_bytes > self.max_bytes / 2
    }
}

#[derive(Clone, Debug)]
pub struct Notifications {
    pub webhook_url: Option<String>,
}

impl Config {
    pub fn parse(text: &str) -> Self {
        Self::from_table(section::parse(FILE, text))
    }

    pub(super) fn from_table(table: Result<Table, Invalid>) -> Self {
        let root = || table.as_ref().map(|table| Section::root(FILE, table)).map_err(Invalid::clone);
        Self {
            computer_use: root().and_then(computer_use),
            workspaces: root().and_then(workspaces),
            permission: root().and_then(permission),
            audit: root().and_then(audit),
            notifications: root().and_then(notifications),
            label_minutes: root().and_then(label_minutes),
        }
    }

    /// What is wrong with the first section that is invalid.
    pub fn fault(self) -> Option<Invalid> {
        let Self { computer_use, workspaces, permission, audit, notifications, label_minutes } = self;
        [
            computer_use.err(),
            workspaces.err(),
            permission.err(),
            audit.err(),
            notifications.err(),
            label_minutes.err(),
        ]
        .into_iter()
        .flatten()
        .next()
    }

    /// Whether new sessions get a browser.
    pub fn uses_docker(&self) -> bool {
        self.computer_use.as_ref().is_ok_and(|section| section.runtime == Runtime::Docker)
    }

    /// The limits in force: an invalid section is off and has no room.
    pub fn limits(&self) -> Limits {
        self.workspaces.as_ref().copied().unwrap_or_default()
    }
}

fn computer_use(mut root: Section) -> Result<ComputerUse, Invalid> {
    let mut section = root.section("computer_use")?;
    let read = ComputerUse {
        runtime: section.choice("runtime")?.unwrap_or(Runtime::Docker),
        image: section.text("image")?.unwrap_or_else(|| ComputerUse::DEFAULT_IMAGE.to_owned()),
        max_sessions: section.number("max_sessions", 1..=100_000, 10)?,
    };
    section.no_other_keys().map(|()| read)
}

fn workspaces(mut root: Section) -> Result<Limits, Invalid> {
    let mut section = root.section("computer_use")?.section("workspaces")?;
    let read = Limits {
        enabled: section.switch("enabled")?,
        max_per_agent: section.number("max_per_agent", 1..=20, 3)?,
        max_bytes: section.number("max_bytes", 1 << 20..=1 << 30, 64 << 20)?,
        max_files: section.number("max_files", 1..=10_000, 1000)?,
        max_file_bytes: section.number("max_file_bytes", 1..=1 << 30, 32 << 20)?,
        retention_days: section.number("retention_days", 0..=3650, 30)?,
        min_free_bytes: section.number("min_free_bytes", 0..=i64::MAX, 512 << 20)?,
        admin_approval_minutes: section.number("admin_approval_minutes", 1..=1440, 30)?,
    };
    section.nothing_else().map(|()| read)
}

fn permission(mut root: Section) -> Result<Permission, Invalid> {
    let mut section = root.section("permission")?;
    root.misplaced(&["default_preset", "approval_seconds"], "permission")?;
    let read = Permission {
        default_preset: section.choice("default_preset")?,
        approval_seconds: section.number("approval_seconds", 1..=86_400, 300)?,
    };
    section.no_other_keys().map(|()| read)
}

fn audit(mut root: Section) -> Result<Retention, Invalid> {
    let mut section = root.section("audit")?;
    root.misplaced(&["keep_days"], "audit")?;
    let Retention { keep_days, max_bytes } = Retention::DEFAULT;
    let read = Retention {
        keep_days: section.number("keep_days", 1..=36_500, keep_days)?,
        max_bytes: section.number("max_bytes", 1 << 20..=1 << 50, max_bytes.cast_signed())?.unsigned_abs(),
    };
    section.no_other_keys().map(|()| read)
}

fn label_minutes(mut root: Section) -> Result<BTreeMap<String, i64>, Invalid> {
    let mut section = root.section("labels")?;
    let minutes = section.section("keep_minutes")?.numbers(1..=5_256_000)?;
    section.nothing_else().map(|()| minutes)
}

fn notifications(mut root: Section) -> Result<Notifications, Invalid> {
    let mut section = root.section("notifications")?;
    let webhook_url = section.text("webhook_url")?.filter(|url| !url.is_empty());
    let is_web =
        |url: &String| url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if !webhook_url.as_ref().is_none_or(is_web) {
        return Err(section.complain("webhook_url", "is not an http or https URL"));
    }
    section.no_other_keys().map(|()| Notifications { webhook_url })
}
