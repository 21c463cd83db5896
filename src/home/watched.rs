//! A cache of parsed files that is never stale: every use asks the file system whether the file changed.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::RwLock;

use crate::base::text::without_bom;

const MAX_BYTES: u64 = 8 << 20;
const MAX_ENTRIES: usize = 65_536;
/// Time stamps are coarse, so a second change can share the first one's stamp. Until a stamp is this old, the
/// bytes are compared as well.
const SETTLING: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    identity: (u64, u64),
    bytes: u64,
    changed: Duration,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed =
            Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec().try_into().unwrap_or(0));
        Self { identity: (metadata.dev(), metadata.ino()), bytes: metadata.len(), changed }
    }

    pub fn has_settled(self) -> bool {
        SystemTime::now().duration_since(UNIX_EPOCH).is_ok_and(|now| now > self.changed + SETTLING)
    }
}

struct Cached<T> {
    settled: Option<Stamp>,
    raw: Vec<u8>,
    value: Arc<T>,
}

pub struct Watched<T>(RwLock<HashMap<OsString, Cached<T>>>);

impl<T> Default for Watched<T> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<T> Watched<T> {
    /// The file's text, parsed; `None` if it is absent. The same `Arc` comes back while the text is the same.
    pub fn file(&self, path: PathBuf, parse: impl FnOnce(&str) -> T) -> io::Result<Option<Arc<T>>> {
        self.get(path, read_file, |raw| {
            let text = std::str::from_utf8(raw)
                .map_err(|_| io::Error::other("it is not UTF-8; save it as UTF-8"))?;
            Ok(parse(without_bom(text)))
        })
    }

    /// The names in a folder, sorted, then parsed.
    pub fn folder(&self, path: PathBuf, parse: impl FnOnce(Vec<&str>) -> T) -> io::Result<Option<Arc<T>>> {
        self.get(path, read_names, |raw| {
            Ok(parse(String::from_utf8_lossy(raw).split_terminator('/').collect()))
        })
    }

    fn get(
        &self,
        path: PathBuf,
        read: fn(&Path, &Metadata) -> io::Result<Vec<u8>>,
        parse: impl FnOnce(&[u8]) -> io::Result<T>,
    ) -> io::Result<Option<Arc<T>>> {
        let metadata = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other?,
        };
        let stamp = Stamp::of(&metadata);
        if let Some(entry) = self.0.read().get(path.as_os_str()).filter(|entry| entry.settled == Some(stamp))
        {
            return Ok(Some(entry.value.clone()));
        }
        let settled = stamp.has_settled().then_some(stamp);
        let raw = read(&path, &metadata)?;
        let same = self
            .0
            .read()
            .get(path.as_os_str())
            .filter(|entry| entry.raw == raw)
            .map(|entry| entry.value.clone());
        let value = match same {
            Some(value) => value,
            None => Arc::new(parse(&raw)?),
        };
        let mut entries = self.0.write();
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(path.into(), Cached { settled, raw, value: value.clone() });
        Ok(Some(value))
    }
}

fn read_file(path: &Path, metadata: &Metadata) -> io::Result<Vec<u8>> {
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut raw = Vec::with_capacity(metadata.len() as usize + 1);
    fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut raw)?;
    Ok(raw)
}

/// Each name is followed by `/`, the one character that no name holds.
fn read_names(path: &Path, _: &Metadata) -> io::Result<Vec<u8>> {
    let mut names =
        fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names.iter().flat_map(|name| name.as_encoded_bytes().iter().chain(b"/")).copied().collect())
}
