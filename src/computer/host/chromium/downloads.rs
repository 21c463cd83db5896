//! What the browser's events say about its downloads. Each waits in the container until a call takes it.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::computer::step::clip_at;

pub(super) const DOWNLOADS: &str = "/tmp/downloads";
pub(super) const MAX_WAITING: usize = 8;
const MAX_NAME_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Progress {
    Running,
    Complete,
    CutOff,
    /// It has passed the limit, which may be none at all.
    Refused,
}

#[derive(Clone, Debug)]
pub(super) struct Download {
    /// Also the name of its file.
    pub guid: String,
    pub name: String,
    pub bytes: u64,
    pub progress: Progress,
    pub began: Instant,
    pub grew: Instant,
    /// Whether a call has waited for it.
    pub is_told: bool,
}

#[derive(Default)]
pub(super) struct Downloads {
    pub waiting: Vec<Download>,
    /// `None` while there is nowhere to keep one.
    pub max_bytes: Option<u64>,
    /// How long to wait for one that the last step seems to have asked for.
    pub expected: Option<Duration>,
    /// A frame in which a link or a form has asked for something that may be a download.
    pub frame: Option<Value>,
    pub turned_away: usize,
}

impl Downloads {
    /// Says whether the download that the event is about has to be cancelled.
    pub fn observe(&mut self, event: &str, params: &Value) -> bool {
        let guid = params["guid"].as_str().unwrap_or_default();
        if event == "Browser.downloadWillBegin" {
            let is_plain =
                guid.len() == 36 && guid.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
            if !is_plain || self.waiting.len() == MAX_WAITING {
                self.turned_away += 1;
                return true;
            }
            let name = clip_at(params["suggestedFilename"].as_str().unwrap_or_default(), MAX_NAME_BYTES);
            let (guid, now, progress) = (guid.to_owned(), Instant::now(), Progress::Running);
            self.waiting.push(Download {
                guid,
                name,
                bytes: 0,
                progress,
                began: now,
                grew: now,
                is_told: false,
            });
        }
        let Some(download) =
            self.waiting.iter_mut().find(|it| it.guid == guid && it.progress == Progress::Running)
        else {
            return false;
        };
        let [received, total] =
            ["receivedBytes", "totalBytes"].map(|name| params[name].as_f64().unwrap_or_default() as u64);
        if received > download.bytes {
            (download.bytes, download.grew) = (received, Instant::now());
        }
        download.progress = match params["state"].as_str() {
            _ if self.max_bytes.is_none_or(|most| received.max(total) > most) => Progress::Refused,
            Some("completed") => {
                download.bytes = received;
                Progress::Complete
            }
            Some("canceled") => Progress::CutOff,
            _ => Progress::Running,
        };
        download.progress == Progress::Refused
    }
}
