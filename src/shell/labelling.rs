//! Gives a call in a shell the labels of what it reads, and what it writes those of its employee.

use std::path::{Path, PathBuf};

use super::Shells;
use super::actions::Readable;
use super::host::has_other_names;
use super::setting::Setting;
use super::view::View;
use crate::base::Refusal;
use crate::guard::{Call, Counting, FileExposure, Outlook};
use crate::home::resolve;

impl Shells {
    pub(super) fn readable(&self, setting: &Setting, view: Option<&View>) -> Result<Readable, Refusal> {
        let outlook = setting.outlook(view);
        let is_readable = |path: &&String| {
            view.is_none() || resolve(Path::new(path)).ok().is_none_or(|place| outlook.meets(&place.real))
        };
        let named = self.guard.engine().interests().paths.iter().filter(is_readable).cloned().collect();
        Ok(Readable { labels: self.guard.labels_in(&outlook, Counting::Present)?, named })
    }

    pub(super) fn expose_file(&self, call: &Call, real: &Path) -> Result<FileExposure, Refusal> {
        let exposure = self.guard.expose(call, Outlook::default(), false)?;
        exposure.enter(real).map(|()| exposure)
    }

    pub(super) fn take_labels_of(
        &self,
        call: &Call,
        real: Option<&Path>,
        counting: Counting,
    ) -> Result<(), Refusal> {
        let Some(real) = real else { return Ok(()) };
        let mut due = self.guard.labels_in(&Outlook::on([real.to_owned()]), counting)?;
        due.iter_mut().for_each(|one| one.target = real.display().to_string());
        self.guard.take_labels(&call.employee, call.tool, &due)
    }
}

/// What a write of `path`, which the machine calls `real`, may change. With other names, that is anything in its zone.
pub(super) fn changed_with(real: &Path, path: &Path, setting: &Setting, view: Option<&View>) -> PathBuf {
    let top = match view {
        Some(view) => view.confinement.zone(path).map(|(top, _)| view.confinement.outside(top)),
        None => setting.changeable(None).into_iter().find(|top| real.starts_with(top)),
    };
    top.filter(|_| has_other_names(real)).unwrap_or_else(|| real.to_owned())
}
