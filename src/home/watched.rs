//! A cache of parsed files that is never stale: every use asks whether the file changed. Only a file whose saving is
//! finished counts as changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};

use super::Home;
use super::changes::{Changes, Stamp};
use super::documents::names_on_disk;
use super::saving::{self, Saving, Sight, present};
use crate::base::secret::sha256_hex;
use crate::base::text::without_bom;

const MAX_ENTRIES: usize = 65_536;
/// How long one saving is waited for, by all its readers together.
const WAIT_FOR_SAVING: Duration = Duration::from_secs(1);

/// Each file that was loaded with other text than before, with that text's digest; `None` if it is gone.
pub(super) type Loads = Arc<Mutex<Vec<(PathBuf, Option<String>)>>>;

struct Cached<T> {
    settled: Option<Stamp>,
    raw: Vec<u8>,
    value: Arc<T>,
}

/// When a saving was first seen, and which file had the name at the last look.
#[derive(Clone, Copy)]
struct Unfinished {
    since: Instant,
    identity: Option<(u64, u64)>,
}

pub struct Watched<T> {
    entries: RwLock<HashMap<OsString, Cached<T>>>,
    /// Held while a file is read and stored, so that an older text cannot replace a newer one.
    unfinished: Mutex<HashMap<PathBuf, Unfinished>>,
    /// Those of `unfinished` that nobody waits for any longer.
    overdue: RwLock<Vec<PathBuf>>,
    loads: Option<Loads>,
    /// There if the files are a fleet's documents.
    shared: Option<Home>,
    changes: Arc<Changes>,
}

impl<T> Default for Watched<T> {
    fn default() -> Self {
        let (entries, unfinished, overdue, changes) = Default::default();
        Self { entries, unfinished, overdue, loads: None, shared: None, changes }
    }
}

impl<T> Watched<T> {
    /// For [documents](Home::read). The default is for files that are always the machine's own.
    pub fn of(home: &Home) -> Self {
        Self {
            shared: home.fleet().map(|_| home.clone()),
            changes: Arc::clone(&home.changes),
            ..Self::default()
        }
    }

    pub(super) fn reporting_to(self, loads: &Loads) -> Self {
        Self { loads: Some(loads.clone()), ..self }
    }

    /// The file's text, parsed; `None` if it is absent. The same `Arc` comes back while the text is the same.
    ///
    /// A saving is waited for. If it takes too long the text before it stands, and with none the error is `WouldBlock`.
    pub fn file(&self, path: PathBuf, parse: impl FnOnce(&str) -> T) -> io::Result<Option<Arc<T>>> {
        self.get(
            &path,
            |path, last| self.look_at_file(path, last),
            |raw| {
                let text = std::str::from_utf8(raw)
                    .map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))?;
                Ok(parse(without_bom(text)))
            },
        )
    }

    /// The names in a folder, sorted, then parsed.
    pub fn folder(&self, path: PathBuf, parse: impl FnOnce(Vec<&str>) -> T) -> io::Result<Option<Arc<T>>> {
        let look = |path: &Path, _: Option<&[u8]>| {
            Ok(Sight { raw: present(self.read_names(path, |_| true))?, state: Saving::Done })
        };
        self.get(&path, look, |raw| Ok(parse(names_in(&String::from_utf8_lossy(raw)).collect())))
    }

    /// The files that are being saved and were waited for in vain.
    pub(super) fn overdue(&self) -> Vec<PathBuf> {
        self.overdue.read().iter().filter(|path| path.exists()).cloned().collect()
    }

    /// Every file that was there when it was last asked for.
    pub(super) fn known(&self) -> Vec<PathBuf> {
        self.entries.read().keys().map(PathBuf::from).collect()
    }

    pub(super) fn len(&self) -> usize {
        self.entries.read().len()
    }

    /// Takes `path` for gone.
    pub(super) fn forget(&self, path: &Path) {
        if self.entries.write().remove(path.as_os_str()).is_some() {
            self.report(path, None);
        }
    }

    fn get(
        &self,
        path: &Path,
        look: impl Fn(&Path, Option<&[u8]>) -> io::Result<Sight>,
        parse: impl FnOnce(&[u8]) -> io::Result<T>,
    ) -> io::Result<Option<Arc<T>>> {
        let mut began = None;
        loop {
            let stamp = match self.shared.as_ref().and_then(Home::fleet) {
                Some(fleet) => Some(Stamp::of_version(fleet.version().unsigned_abs())),
                None => self.changes.stamp(path)?,
            };
            match (self.entries.read().get(path.as_os_str()), stamp) {
                (None, None) => return Ok(None),
                (Some(entry), Some(_)) if entry.settled == stamp => return Ok(Some(entry.value.clone())),
                _ => {}
            }
            let settled = stamp.filter(|stamp| stamp.has_settled());
            let mut unfinished = self.unfinished.lock();
            let Sight { raw, state } =
                look(path, self.entries.read().get(path.as_os_str()).map(|entry| entry.raw.as_slice()))?;
            // One saving can follow another without end.
            let is_overdue = state != Saving::Done
                && (waited_out(&mut unfinished, path, stamp)
                    || began.get_or_insert_with(Instant::now).elapsed() > 2 * WAIT_FOR_SAVING);
            if state == Saving::Done || (state == Saving::MayComeBack && is_overdue) {
                if unfinished.remove(path).is_some() {
                    self.overdue.write().retain(|other| other != path);
                }
                return self.store(path, raw, settled, parse);
            }
            if is_overdue {
                return self.text_before(path).map(Some);
            }
            drop(unfinished);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn look_at_file(&self, path: &Path, last: Option<&[u8]>) -> io::Result<Sight> {
        match &self.shared {
            Some(home) => Ok(Sight { raw: present(home.read(path))?, state: Saving::Done }),
            None => saving::file(path, last),
        }
    }

    /// Each name is followed by `/`, the one character that no name holds.
    fn read_names(&self, path: &Path, wanted: fn(&str) -> bool) -> io::Result<Vec<u8>> {
        let names = self.shared.as_ref().map_or_else(|| names_on_disk(path), |home| home.names(path))?;
        Ok(names.iter().filter(|name| wanted(name)).flat_map(|name| name.bytes().chain(*b"/")).collect())
    }

    fn store(
        &self,
        path: &Path,
        raw: Option<Vec<u8>>,
        settled: Option<Stamp>,
        parse: impl FnOnce(&[u8]) -> io::Result<T>,
    ) -> io::Result<Option<Arc<T>>> {
        let Some(raw) = raw else {
            self.forget(path);
            return Ok(None);
        };
        if let Some(entry) = self.entries.write().get_mut(path.as_os_str()).filter(|entry| entry.raw == raw) {
            entry.settled = settled;
            return Ok(Some(entry.value.clone()));
        }
        self.report(path, Some(&raw));
        let value = Arc::new(parse(&raw)?);
        let mut entries = self.entries.write();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(path.into(), Cached { settled, raw, value: value.clone() });
        Ok(Some(value))
    }

    fn text_before(&self, path: &Path) -> io::Result<Arc<T>> {
        let mut overdue = self.overdue.write();
        if !overdue.iter().any(|other| other == path) {
            overdue.push(path.to_owned());
        }
        let before = self.entries.read().get(path.as_os_str()).map(|entry| entry.value.clone());
        before.ok_or_else(|| io::Error::new(ErrorKind::WouldBlock, "a program is still writing it"))
    }

    fn report(&self, path: &Path, raw: Option<&[u8]>) {
        let Some(loads) = &self.loads else { return };
        let (load, mut loads) = ((path.to_owned(), raw.map(sha256_hex)), loads.lock());
        // Text that cannot be parsed is not kept, so it is loaded at every use.
        if loads.last() != Some(&load) {
            loads.push(load);
        }
    }
}

impl Watched<Vec<u8>> {
    pub fn bytes(&self, path: &Path) -> io::Result<Option<Arc<Vec<u8>>>> {
        self.get(path, |path, last| self.look_at_file(path, last), |raw| Ok(raw.to_vec()))
    }
}

impl Watched<Vec<String>> {
    /// The sorted names of a folder's files that people save. A name that goes is given the time to come back.
    pub(super) fn saved_names(
        &self,
        path: &Path,
        wanted: fn(&str) -> bool,
    ) -> io::Result<Option<Arc<Vec<String>>>> {
        let look = |path: &Path, last: Option<&[u8]>| {
            let raw = present(self.read_names(path, wanted))?;
            let [now, before] =
                [raw.as_deref(), last].map(|raw| String::from_utf8_lossy(raw.unwrap_or_default()));
            let now: Vec<&str> = names_in(&now).collect();
            let is_lost =
                self.shared.is_none() && names_in(&before).any(|name| now.binary_search(&name).is_err());
            Ok(Sight { state: saving::after_loss(is_lost, path), raw: raw.clone() })
        };
        self.get(path, look, |raw| Ok(names_in(&String::from_utf8_lossy(raw)).map(String::from).collect()))
    }
}

/// Notes that `path` is being saved, and says whether that has gone on for too long.
fn waited_out(unfinished: &mut HashMap<PathBuf, Unfinished>, path: &Path, stamp: Option<Stamp>) -> bool {
    let fresh = Unfinished { since: Instant::now(), identity: stamp.map(|stamp| stamp.identity) };
    let saving = unfinished.entry(path.to_owned()).or_insert(fresh);
    // Another file under the name, or none, is another saving.
    if saving.identity != fresh.identity {
        *saving = fresh;
    }
    saving.since.elapsed() > WAIT_FOR_SAVING
}

fn names_in(listing: &str) -> impl Iterator<Item = &str> {
    listing.split_terminator('/')
}
