//! One employee's cgroups. None is made, changed or removed unless its name starts with [`PREFIX`].
//!
//! Every process that serves the employee uses the same ones, and holds a shared lock on each. Whoever can lock
//! one alone may remove it, which the kernel allows only while it is empty.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::hierarchy::{Parent, Version, parents};

const PREFIX: &str = "cedarchest-";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    pub memory_bytes: u64,
    /// Threads count too.
    pub processes: u64,
}

/// It holds no cgroup where this process may make none.
pub struct Group(Mutex<Held>);

struct Held {
    limits: Limits,
    cgroups: Vec<Cgroup>,
}

impl Group {
    /// `key` is unique to the home and the employee.
    pub(crate) fn open(key: &str, limits: Limits) -> Self {
        let name = format!("{PREFIX}{}", hex::encode(&Sha256::digest(key)[..12]));
        let make = |parent: Parent| {
            sweep(&parent.folder);
            let mut cgroup =
                Cgroup { folder: parent.folder.join(&name), parent, lock: None, holds: (false, false) };
            cgroup.make(limits);
            cgroup.lock.is_some().then_some(cgroup)
        };
        Self(Mutex::new(Held { limits, cgroups: parents().into_iter().filter_map(make).collect() }))
    }

    /// For tests that hold a whole gateway to so much memory.
    #[cfg(feature = "internals")]
    pub fn of_memory(key: &str, memory_bytes: u64) -> Self {
        Self::open(key, Limits { memory_bytes, processes: 4096 })
    }

    /// A limit that the kernel refused, as one below what is in use can be, is tried again.
    pub(crate) fn set(&self, limits: Limits) {
        let mut held = self.0.lock();
        let has_changed = std::mem::replace(&mut held.limits, limits) != limits;
        for cgroup in &mut held.cgroups {
            if has_changed || cgroup.holds != (cgroup.parent.memory, cgroup.parent.processes) {
                cgroup.limit(limits);
            }
        }
    }

    /// The files to which a new sandbox writes `0`.
    pub fn entries(&self) -> Vec<PathBuf> {
        let Held { limits, cgroups } = &mut *self.0.lock();
        let entry = |cgroup: &mut Cgroup| {
            let entry = cgroup.folder.join("cgroup.procs");
            if !entry.exists() {
                cgroup.make(*limits);
            }
            cgroup.lock.is_some().then_some(entry)
        };
        cgroups.iter_mut().filter_map(entry).collect()
    }

    /// Whether the kernel enforces memory, and processes.
    pub fn holds(&self) -> (bool, bool) {
        let cgroups = &self.0.lock().cgroups;
        (cgroups.iter().any(|it| it.holds.0), cgroups.iter().any(|it| it.holds.1))
    }

    pub fn out_of_memory_kills(&self) -> u64 {
        self.count("memory.events", "oom_kill ") + self.count("memory.oom_control", "oom_kill ")
    }

    pub fn refused_forks(&self) -> u64 {
        self.count("pids.events", "max ")
    }

    fn count(&self, file: &str, label: &str) -> u64 {
        let read = |cgroup: &Cgroup| {
            let text = fs::read_to_string(cgroup.folder.join(file)).ok()?;
            text.lines().find_map(|line| line.strip_prefix(label)?.parse::<u64>().ok())
        };
        self.0.lock().cgroups.iter().filter_map(read).sum()
    }
}

/// Whether the kernel would hold memory, and processes, for this process's commands.
pub fn enforced() -> (bool, bool) {
    let limits = Limits { memory_bytes: 64 << 20, processes: 16 };
    Group::open(&format!("trial {}", std::process::id()), limits).holds()
}

struct Cgroup {
    parent: Parent,
    folder: PathBuf,
    lock: Option<File>,
    holds: (bool, bool),
}

impl Cgroup {
    fn make(&mut self, limits: Limits) {
        // Another process can sweep it away until it is locked.
        self.lock = (0..3).find_map(|_| {
            fs::create_dir(&self.folder).ok();
            let lock = File::open(&self.folder).ok()?;
            // A command can take this lock too, and must not shed its limits that way.
            lock.try_lock_shared().ok();
            File::options().write(true).open(self.folder.join("cgroup.procs")).ok().map(|_| lock)
        });
        self.limit(limits);
    }

    fn limit(&mut self, limits: Limits) {
        let memory = self.parent.memory && self.limit_memory(limits.memory_bytes);
        self.holds = (memory, self.parent.processes && self.write("pids.max", limits.processes));
    }

    fn limit_memory(&self, bytes: u64) -> bool {
        if self.parent.version == Version::Two {
            self.write("memory.swap.max", 0);
            return self.write("memory.max", bytes);
        }
        // Both are inherited: a command would hang at its limit, or go on in swap where that is not counted.
        self.write("memory.oom_control", 0);
        self.write("memory.swappiness", 0);
        // The bound with swap may never be the lower one, so it goes second when lowering and first when raising.
        let is_set = self.write("memory.limit_in_bytes", bytes);
        self.write("memory.memsw.limit_in_bytes", bytes);
        is_set || self.write("memory.limit_in_bytes", bytes)
    }

    fn write(&self, name: &str, value: u64) -> bool {
        let file = File::options().write(true).open(self.folder.join(name));
        file.and_then(|mut file| file.write_all(value.to_string().as_bytes())).is_ok()
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        // A child between its fork and its exec shares the handle, so closing it would not be enough.
        if let Some(lock) = self.lock.take() {
            lock.unlock().ok();
        }
        remove_if_unused(&self.folder);
    }
}

/// Removes what a killed gateway left.
fn sweep(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let is_ours = |name: &str| name.strip_prefix(PREFIX).is_some_and(|rest| hex::decode(rest).is_ok());
    for entry in entries.filter(|entry| entry.file_name().to_str().is_some_and(is_ours)) {
        remove_if_unused(&entry.path());
    }
}

fn remove_if_unused(folder: &Path) {
    if let Ok(lock) = File::open(folder)
        && lock.try_lock().is_ok()
    {
        fs::remove_dir(folder).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const SMALL: Limits = Limits { memory_bytes: 16 << 20, processes: 6 };

    fn open(test: &str) -> Group {
        Group::open(&format!("{test} {}", std::process::id()), SMALL)
    }

    fn succeeds_in(group: &Group, script: &str) -> bool {
        let script = format!("for entry; do echo 0 >\"$entry\" || exit; done; {script}");
        let mut command = Command::new("/bin/sh");
        command.env_clear().env("PATH", "/usr/bin:/bin").args(["-c", &script, "sh"]).args(group.entries());
        command.output().unwrap().status.success()
    }

    #[test]
    fn what_the_kernel_is_said_to_hold_it_holds_and_a_raised_limit_applies() {
        let group = open("holds");
        let (memory, processes) = group.holds();
        let hungry = "dd if=/dev/zero of=/dev/null bs=40M count=1";
        let many = "sleep 0.5 | cat | cat | cat | cat | cat | cat | cat";
        assert_eq!((succeeds_in(&group, hungry), group.out_of_memory_kills() > 0), (!memory, memory));
        assert_eq!((succeeds_in(&group, many), group.refused_forks() > 0), (!processes, processes));
        group.set(Limits { memory_bytes: 64 << 20, processes: 32 });
        assert!(succeeds_in(&group, hungry) && succeeds_in(&group, many));
        assert_eq!(group.holds(), (memory, processes));
    }

    #[test]
    fn a_cgroup_lasts_while_anyone_has_it_open_and_is_remade_if_it_goes() {
        let (first, second) = (open("lasts"), open("lasts"));
        let (entries, holds) = (first.entries(), first.holds());
        drop(second);
        entries.iter().for_each(|entry| fs::remove_dir(entry.parent().unwrap()).unwrap());
        assert_eq!((first.entries(), first.holds()), (entries.clone(), holds));
        assert!(entries.iter().all(|entry| entry.exists()));
        drop(first);
        assert!(!entries.iter().any(|entry| entry.exists()));
    }

    #[test]
    fn a_sweep_takes_only_our_own_that_nobody_has_open() {
        let parent = tempfile::tempdir().unwrap();
        let folders = ["cedarchest-00", "cedarchest-01", "cedarchest-ann.service", "00"]
            .map(|it| parent.path().join(it));
        folders.iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let lock = File::open(&folders[1]).unwrap();
        lock.lock_shared().unwrap();
        sweep(parent.path());
        assert_eq!(folders.map(|folder| folder.exists()), [false, true, true, true]);
    }
}
