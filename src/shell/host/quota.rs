//! What one employee's commands use together, in all of its sessions.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use super::limits::{Group, Limits, Usage, disk_bytes, usage};
use super::scratch::Scratch;
use crate::home::AgentConfig;

/// Every running command asks four times a second, and one measure serves them all.
const USAGE_LASTS: Duration = Duration::from_millis(200);
/// Measuring the folders may take a twentieth of the time.
const REST: u32 = 20;
/// What a call may spend on measuring them before it starts.
const QUICK: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug)]
pub struct Ceilings {
    pub memory_bytes: u64,
    pub processes: u64,
    pub scratch_bytes: u64,
}

impl Ceilings {
    pub fn of(config: &AgentConfig) -> Self {
        let [memory_mib, processes, scratch_mib] =
            [config.max_memory_mib, config.max_processes, config.max_scratch_mib].map(i64::unsigned_abs);
        Self { memory_bytes: memory_mib << 20, processes, scratch_bytes: scratch_mib << 20 }
    }

    pub(super) fn of_processes(&self) -> Limits {
        Limits { memory_bytes: self.memory_bytes, processes: self.processes }
    }
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageFacts {
    pub memory_bytes: u64,
    pub max_memory_bytes: u64,
    pub processes: u64,
    pub max_processes: u64,
    pub scratch_bytes: u64,
    pub scratch_bytes_at_start: u64,
    pub max_scratch_bytes: u64,
}

pub struct Allotment {
    pub scratch: Scratch,
    /// Each running job holds a clone. The lock is held while one starts, so that two cannot both be the last.
    pub jobs: Mutex<Arc<()>>,
    pub(super) group: Group,
    sandboxes: Mutex<Vec<Arc<AtomicI32>>>,
    usage: Mutex<Option<(Instant, Usage)>>,
    disk: Mutex<Measure>,
    /// How many of the kernel's kills, and of its refusals to fork, have been told.
    told: [AtomicU64; 2],
}

#[derive(Clone, Copy, Default)]
struct Measure {
    bytes: u64,
    took: Duration,
    /// When the next may begin.
    due: Option<Instant>,
}

impl Measure {
    fn is_due(&self) -> bool {
        self.due.is_none_or(|due| due <= Instant::now())
    }
}

/// A sandbox's place in the count, which keeps the cgroups for as long as it is held.
#[derive(Clone)]
pub(super) struct Member(Arc<AtomicI32>, #[expect(dead_code, reason = "it is only held")] Arc<Allotment>);

impl Member {
    pub(super) fn is(&self, pid: i32) {
        self.0.store(pid, Relaxed);
    }
}

impl Allotment {
    pub fn new(folder: PathBuf, ceilings: &Ceilings) -> Self {
        let group = Group::open(&folder.to_string_lossy(), ceilings.of_processes());
        let told = [group.out_of_memory_kills(), group.refused_forks()].map(AtomicU64::new);
        let (jobs, sandboxes, usage, disk) = Default::default();
        Self { scratch: Scratch::new(folder), jobs, group, sandboxes, usage, disk, told }
    }

    pub(super) fn member(self: &Arc<Self>) -> Member {
        let mut sandboxes = self.sandboxes.lock();
        sandboxes.retain(|pid| Arc::strong_count(pid) > 1);
        Member(Arc::clone(sandboxes.push_mut(Arc::default())), Arc::clone(self))
    }

    /// `scratch_bytes_at_start` is what the folders held when the asker started.
    pub fn usage(self: &Arc<Self>, ceilings: &Ceilings, scratch_bytes_at_start: u64) -> UsageFacts {
        let (memory_bytes, processes) = self.in_use(ceilings);
        UsageFacts {
            memory_bytes,
            max_memory_bytes: ceilings.memory_bytes,
            processes,
            max_processes: ceilings.processes,
            scratch_bytes: self.scratch_bytes(),
            scratch_bytes_at_start,
            max_scratch_bytes: ceilings.scratch_bytes,
        }
    }

    /// Memory and processes. What the kernel bounds is not measured, and counts as none.
    fn in_use(&self, ceilings: &Ceilings) -> (u64, u64) {
        self.group.set(ceilings.of_processes());
        let (holds, mut last) = (self.group.holds(), self.usage.lock());
        if holds != (true, true) && last.is_none_or(|(at, _)| at.elapsed() > USAGE_LASTS) {
            let sandboxes = self.sandboxes.lock();
            let pids = sandboxes.iter().filter(|pid| Arc::strong_count(pid) > 1).map(|pid| pid.load(Relaxed));
            let pids: Vec<i32> = pids.filter(|pid| *pid > 0).collect();
            *last = Some((Instant::now(), usage(&pids, ceilings.memory_bytes)));
        }
        let Usage { memory_bytes, processes } = last.map(|(_, usage)| usage).unwrap_or_default();
        (if holds.0 { 0 } else { memory_bytes }, if holds.1 { 0 } else { processes })
    }

    /// Whether the kernel has killed for memory, and refused a fork, since this was last asked.
    pub fn take_enforcement(&self) -> [bool; 2] {
        let counts = [self.group.out_of_memory_kills(), self.group.refused_forks()];
        [0, 1].map(|at| self.told[at].swap(counts[at], Relaxed) < counts[at])
    }

    /// The last measure. If the next is due, it is taken meanwhile.
    pub fn scratch_bytes(self: &Arc<Self>) -> u64 {
        let mut disk = self.disk.lock();
        if disk.is_due() {
            disk.due = Some(Instant::now() + Duration::from_hours(1));
            let quota = Arc::clone(self);
            if std::thread::Builder::new().name("scratch".to_owned()).spawn(move || quota.measure()).is_err()
            {
                disk.due = None;
            }
        }
        disk.bytes
    }

    /// Measured afresh if that is due and quick, or if they were full: whoever has just made room need not wait.
    pub(super) fn scratch_is_full(self: &Arc<Self>, ceilings: &Ceilings) -> bool {
        let last = *self.disk.lock();
        let is_worth_it = last.took < QUICK && last.is_due() || last.bytes > ceilings.scratch_bytes;
        let bytes = if is_worth_it { self.measure() } else { self.scratch_bytes() };
        bytes > ceilings.scratch_bytes
    }

    pub fn scratch_bytes_last(&self) -> u64 {
        self.disk.lock().bytes
    }

    fn measure(&self) -> u64 {
        let began = Instant::now();
        let bytes = [Scratch::TEMPORARY, Scratch::CACHES]
            .map(|name| disk_bytes(&self.scratch.folder.join(name)))
            .iter()
            .sum();
        let took = began.elapsed();
        *self.disk.lock() = Measure { bytes, took, due: Some(Instant::now() + USAGE_LASTS.max(took * REST)) };
        bytes
    }
}
