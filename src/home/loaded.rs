//! Which text of each settings file a gateway has loaded. It is kept in `settings_loaded.json`, so that a change made
//! while no gateway ran is told as well.

use std::collections::BTreeMap;
use std::fs;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::durable;
use super::settings::Settings;

const FILE: &str = "settings_loaded.json";
const VERSION: u32 = 1;

/// The SHA-256 of each file, by its path within the home.
type Digests = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct StoredDigests {
    version: u32,
    files: Digests,
}

#[derive(Serialize)]
pub struct SettingsChange {
    file: String,
    /// `added`, `changed` or `removed`.
    change: &'static str,
    sha256: Option<String>,
    previous_sha256: Option<String>,
}

/// Tells nothing until it is [begun](LoadedFiles::begin), which only a serving gateway does.
#[derive(Default)]
pub struct LoadedFiles(Mutex<Option<Digests>>);

impl LoadedFiles {
    /// Tells what has changed since a gateway last served the home. At the first start nothing has.
    pub fn begin(&self, settings: &Settings, tell: impl FnMut(SettingsChange)) {
        settings.read_all();
        let now: Digests = take_loads(settings).filter_map(|(file, sha256)| Some((file, sha256?))).collect();
        let stored = fs::read(settings.home().root().join(FILE)).ok();
        let stored = stored.and_then(|raw| serde_json::from_slice::<StoredDigests>(&raw).ok());
        let mut before = stored.filter(|it| it.version == VERSION).map_or_else(|| now.clone(), |it| it.files);
        let gone = before.keys().filter(|file| !now.contains_key(*file)).map(|file| (file.clone(), None));
        let loads: Vec<_> =
            gone.chain(now.iter().map(|(file, sha256)| (file.clone(), Some(sha256.clone())))).collect();
        compare(&mut before, loads, tell);
        store(settings, &before);
        *self.0.lock() = Some(before);
    }

    /// Tells each change that has been loaded since the last time.
    pub fn catch_up(&self, settings: &Settings, tell: impl FnMut(SettingsChange)) {
        if settings.loads.lock().is_empty() {
            return;
        }
        if let Some(known) = &mut *self.0.lock()
            && compare(known, take_loads(settings), tell)
        {
            store(settings, known);
        }
    }
}

fn take_loads(settings: &Settings) -> impl Iterator<Item = (String, Option<String>)> {
    let loads = std::mem::take(&mut *settings.loads.lock());
    loads.into_iter().map(|(path, sha256)| {
        (path.strip_prefix(settings.home().root()).unwrap_or(&path).display().to_string(), sha256)
    })
}

/// Says whether anything has changed.
fn compare(
    known: &mut Digests,
    loads: impl IntoIterator<Item = (String, Option<String>)>,
    tell: impl FnMut(SettingsChange),
) -> bool {
    let changes = loads.into_iter().filter_map(|(file, sha256)| {
        let previous_sha256 = match &sha256 {
            Some(sha256) => known.insert(file.clone(), sha256.clone()),
            None => known.remove(&file),
        };
        let change = match (&previous_sha256, &sha256) {
            (before, now) if before == now => return None,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        Some(SettingsChange { file, change, sha256, previous_sha256 })
    });
    changes.map(tell).count() > 0
}

/// If this fails, the next gateway tells the same changes again.
fn store(settings: &Settings, files: &Digests) {
    let text = serde_json::json!(StoredDigests { version: VERSION, files: files.clone() }).to_string();
    if let Err(error) = durable::replace_file(&settings.home().root().join(FILE), text) {
        tracing::warn!(%error, "could not write {FILE}");
    }
}
