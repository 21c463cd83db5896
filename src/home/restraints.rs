//! What an Admin has imposed on an employee, until an Admin lifts it.
//!
//! Each restraint is a file in `agents/<name>/state/`, and its name alone puts it in force. So imposing one takes no lock
//! and needs no room for data, two at once cannot undo each other, and a damaged file restrains as a sound one does.

use std::path::PathBuf;

use serde::Serialize;
use strum::IntoStaticStr;

use super::layout::Home;
use super::preset::Preset;
use crate::base::EmployeeName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Restraint {
    Suspend,
    Pause,
    Narrow(Preset),
}

/// All that are in force on one employee.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Restraints {
    pub suspended: bool,
    pub paused: bool,
    /// No shell session of its has a wider preset.
    pub narrowed_to: Option<Preset>,
}

impl Restraint {
    pub const NARROWINGS: [Self; 2] = [Self::Narrow(Preset::WorkspaceWrite), Self::Narrow(Preset::ReadOnly)];
    pub(super) const ALL: [Self; 4] = [Self::Suspend, Self::Pause, Self::NARROWINGS[0], Self::NARROWINGS[1]];

    pub fn file(self, home: &Home, employee: &EmployeeName) -> PathBuf {
        home.state_dir(employee).join(self.file_name())
    }

    fn file_name(self) -> String {
        match self {
            Self::Suspend => "suspended.json".to_owned(),
            Self::Pause => "paused.json".to_owned(),
            Self::Narrow(preset) => format!("narrowed-to-{preset}.json"),
        }
    }
}

impl Restraints {
    /// `names` are those in the employee's `state/`.
    pub(super) fn among(names: Vec<&str>) -> Self {
        Restraint::ALL
            .into_iter()
            .filter(|it| names.contains(&it.file_name().as_str()))
            .fold(Self::default(), Self::with)
    }

    pub(super) fn with(self, restraint: Restraint) -> Self {
        match restraint {
            Restraint::Suspend => Self { suspended: true, ..self },
            Restraint::Pause => Self { paused: true, ..self },
            Restraint::Narrow(preset) => Self { narrowed_to: Some(self.narrow(preset)), ..self },
        }
    }

    /// What is left of `preset`.
    pub fn narrow(self, preset: Preset) -> Preset {
        self.narrowed_to.map_or(preset, |narrowed| narrowed.min(preset))
    }
}
