//! Measures what trees of processes use, from `/proc`. Without one, it finds nothing.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

/// Mapped files are left out: the kernel can drop them at any time.
const RESIDENT: (&str, [&str; 3]) = ("status", ["RssAnon:", "RssShmem:", "VmSwap:"]);
/// The same, with each page divided among those who share it. Reading this walks the page tables.
const PROPORTIONAL: (&str, [&str; 3]) = ("smaps_rollup", ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage {
    pub memory_bytes: u64,
    /// Threads count too, as they do in a cgroup.
    pub processes: u64,
}

/// Of `tops` and all their descendants. Up to `confirm_above_bytes`, pages that forks share count once for each.
pub(crate) fn usage(tops: &[i32], confirm_above_bytes: u64) -> Usage {
    let members = members(tops);
    let resident: Vec<u64> = members.iter().map(|(pid, _)| memory(*pid, RESIDENT).unwrap_or(0)).collect();
    let mut memory_bytes = resident.iter().sum();
    if memory_bytes > confirm_above_bytes {
        // A process can close its page tables to us, and then counts in full.
        let share = |(pid, _): &(i32, u64)| memory(*pid, PROPORTIONAL).or_else(|| memory(*pid, RESIDENT));
        memory_bytes = members.iter().filter_map(share).sum();
    }
    Usage { memory_bytes, processes: members.iter().map(|(_, threads)| threads).sum() }
}

/// Each process with the number of its threads.
fn members(tops: &[i32]) -> Vec<(i32, u64)> {
    let (mut children, mut threads) = (HashMap::<i32, Vec<i32>>::new(), HashMap::new());
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some((parent, count)) = parent_and_threads(pid) {
            children.entry(parent).or_default().push(pid);
            threads.insert(pid, count);
        }
    }
    let (mut found, mut waiting) = (BTreeSet::new(), tops.to_vec());
    while let Some(pid) = waiting.pop() {
        found.insert(pid);
        waiting.extend(children.remove(&pid).unwrap_or_default());
    }
    found.into_iter().filter_map(|pid| Some((pid, *threads.get(&pid)?))).collect()
}

fn parent_and_threads(pid: i32) -> Option<(i32, u64)> {
    let stat = read(&folder(pid).join("stat"))?;
    // The name before these fields is the process's to choose, brackets included.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.nth(1)?.parse().ok()?, fields.nth(15)?.parse().ok()?))
}

fn memory(pid: i32, (file, labels): (&str, [&str; 3])) -> Option<u64> {
    let of = |task: PathBuf| {
        let text = read(&task.join(file))?;
        let kib = |label| {
            text.lines()
                .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse::<u64>().ok())
        };
        labels.into_iter().map(kib).sum::<Option<u64>>().map(|kib| kib << 10)
    };
    // Once its first thread has ended, a process shows its memory only through the others.
    of(folder(pid))
        .or_else(|| fs::read_dir(folder(pid).join("task")).ok()?.flatten().find_map(|task| of(task.path())))
}

fn folder(pid: i32) -> PathBuf {
    format!("/proc/{pid}").into()
}

/// A process's name need not be UTF-8.
fn read(file: &Path) -> Option<String> {
    fs::read(file).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn forks_count_as_processes_and_their_shared_pages_once_when_it_matters() {
        let script = r#"printf 'a) 1 \xff' >/proc/$$/comm; printf -v big '%8000000s' ''; exec 3<&0
            for _ in 1 2 3; do read -u 3 & done; echo; wait"#;
        let mut command = Command::new("bash");
        command.env_clear().args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let top = i32::try_from(child.id()).unwrap();
        let (rough, exact) = (usage(&[top, top], u64::MAX), usage(&[top], 0));
        child.wait().unwrap();

        assert_eq!((rough.processes, exact.processes), (4, 4));
        assert!(
            exact.memory_bytes >= 8_000_000 && rough.memory_bytes > 3 * exact.memory_bytes,
            "{rough:?} {exact:?}"
        );
        assert_eq!(usage(&[], 0), Usage::default());
    }
}
