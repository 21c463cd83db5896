//! A bound on a process's memory that the kernel enforces: a cgroup where this machine grants one, and else `RLIMIT_DATA`.

use std::fmt::Display;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};

use cedarchest::internals::Group;

use super::{count, wait_until};

/// `RLIMIT_DATA` counts each thread's stack in full, used or not, and so does what is only set aside.
const UNUSED_MIB: u64 = 512;

/// Drop it after whatever runs under it.
pub struct MemoryCap {
    mib: u64,
    /// It holds all that the process starts as well.
    cgroup: Option<Group>,
    script: String,
}

impl MemoryCap {
    pub fn of(mib: u64) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let key = format!("cap {} {}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let group = Group::of_memory(&key, mib << 20);
        if !group.holds().0 {
            return Self::without_a_cgroup(mib);
        }
        let joins: String = group.entries().iter().map(|file| format!("echo 0 >{file:?} && ")).collect();
        Self { mib, cgroup: Some(group), script: format!(r#"{joins}exec "$@""#) }
    }

    pub fn without_a_cgroup(mib: u64) -> Self {
        Self { mib, cgroup: None, script: format!(r#"ulimit -d {} && exec "$@""#, (mib + UNUSED_MIB) << 10) }
    }

    /// What a command line starts with to run under it.
    pub fn wrapper(&self) -> [&str; 4] {
        ["sh", "-c", &self.script, "sh"]
    }

    /// The most that the kernel lets a process ask for and use.
    pub fn enforced_mib(&self) -> u64 {
        self.mib + if self.cgroup.is_some() { 0 } else { UNUSED_MIB }
    }

    /// Demands that the process is under this cap, and has come through `flood` without reaching it. Only Linux tells.
    #[track_caller]
    pub fn has_held(&self, pid: u32, flood: impl Display) {
        if cfg!(target_os = "linux") {
            let field = |file: &str, name: &str| -> u64 {
                let text = fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
                let rest = text.lines().find_map(|line| line.strip_prefix(name)).expect("it has ended");
                rest.split_whitespace().next().unwrap().parse().unwrap()
            };
            let kind = if let Some(group) = &self.cgroup {
                let has_it = |file| fs::read_to_string(file).unwrap().lines().any(|it| it == pid.to_string());
                assert!(group.entries().into_iter().all(has_it));
                assert_eq!(group.out_of_memory_kills(), 0);
                "a cgroup"
            } else {
                assert_eq!(field("limits", "Max data size"), self.enforced_mib() << 20);
                "RLIMIT_DATA"
            };
            let peak_mib = field("status", "VmHWM:") >> 10;
            assert!(peak_mib < self.mib, "the process held {peak_mib} MiB");
            count(format_args!(
                "{flood}: a peak of {peak_mib} MiB under {kind} of {} MiB",
                self.enforced_mib()
            ));
        }
    }
}

impl Drop for MemoryCap {
    /// A gateway makes its employees' cgroups within this one, and leaves those whose commands are still ending.
    fn drop(&mut self) {
        let entries = self.cgroup.iter().flat_map(Group::entries).filter(|_| !std::thread::panicking());
        for within in entries.flat_map(|file| fs::read_dir(file.with_file_name("")).unwrap()) {
            let within = within.unwrap().path();
            wait_until("the commands to end", || !within.is_dir() || fs::remove_dir(&within).is_ok());
        }
    }
}
