//! Kills the real gateway again and again while it changes a store. Each store says what must hold afterwards.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Answer, Server, TestHome, count, rounds};

/// Of each of the four stores, unless `CEDARCHEST_TEST_KILLS` names another number.
const LONG_KILLS: usize = 2500;
/// Then a new home follows, so that no round costs more for the rounds before it.
const KILLS_OF_A_HOME: usize = 25;

/// A gateway on a home of its own, and a model of what it has acknowledged.
pub trait Store {
    type Step;

    fn new(seed: u64) -> Self;
    fn gateway(&mut self) -> (&mut Server, &TestHome);
    fn plan(&mut self, dice: &mut TestRng) -> Self::Step;
    /// Whether it was acknowledged, in which case the model has it.
    fn take(&mut self, step: &Self::Step) -> bool;
    /// After the restart: demands that all stands as before the step that was cut off, or as after it. Says whether that
    /// step has left anything.
    fn check(&mut self, cut_off: Self::Step, dice: &mut TestRng) -> bool;
    /// Before the home goes: what would take too long after each kill.
    fn check_all(&mut self) {}
}

#[derive(Default)]
struct Tally {
    kills: AtomicUsize,
    /// Kills that came after a call had set out, and before its answer.
    midway: AtomicUsize,
    /// Those of them after which the call had left something.
    left_something: AtomicUsize,
    acknowledged: AtomicUsize,
}

/// The value of a success, or nothing if the gateway has gone.
#[track_caller]
pub fn acknowledged(answer: Answer) -> Option<serde_json::Value> {
    assert!(["", "gateway_unavailable"].contains(&answer.code()), "{answer:?}");
    (!answer.is_error).then_some(answer.value)
}

/// `quick` is how many kills the ordinary suite makes.
pub fn survives_kills<S: Store>(quick: usize) {
    let long = std::env::var("CEDARCHEST_TEST_KILLS").map_or(LONG_KILLS, |number| number.parse().unwrap());
    let (homes, kills) = rounds((1, quick), (long.div_ceil(KILLS_OF_A_HOME), KILLS_OF_A_HOME));
    let (next, tally) = (AtomicUsize::new(0), Tally::default());
    let work = || {
        while let Some(seed) = Some(next.fetch_add(1, Relaxed)).filter(|seed| *seed < homes) {
            let life = std::thread::Builder::new().name(format!("the home of seed {seed}"));
            let ended = std::thread::scope(|scope| {
                life.spawn_scoped(scope, || use_up::<S>(seed as u64, kills, &tally)).unwrap().join()
            });
            // The first failure ends the others' work too.
            ended
                .inspect_err(|_| next.store(homes, Relaxed))
                .unwrap_or_else(|it| std::panic::resume_unwind(it));
        }
    };
    // One more than there are cores, since each waits for the disk at times.
    let workers = homes.min(std::thread::available_parallelism().unwrap().get() + 1);
    std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
    let Tally { kills, midway, left_something, acknowledged } = tally;
    count(format_args!(
        "{kills:?} kills, {midway:?} of them during a call, which had left something {left_something:?} times; \
         {acknowledged:?} calls acknowledged"
    ));
}

fn use_up<S: Store>(seed: u64, kills: usize, tally: &Tally) {
    let mut dice = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let (mut store, mut usual) = (S::new(seed), Duration::ZERO);
    for _ in 0..kills {
        // A gateway's first call is its slowest. Without these, most kills would fall into that one.
        for _ in 0..dice.random_range(usize::from(usual.is_zero())..3) {
            let (step, began) = (store.plan(&mut dice), Instant::now());
            assert!(store.take(&step), "the gateway has gone by itself");
            usual = (usual + began.elapsed()) / 2;
            tally.acknowledged.fetch_add(1, Relaxed);
        }
        // By the pace of the calls, so that it meets each part of one on any machine.
        let delay = usual.mul_f64(dice.random_range(0.0..2.0));
        let pid = Pid::from_raw(store.gateway().0.pid().cast_signed());
        let (cut_off, is_midway) = std::thread::scope(|scope| {
            let killer = scope.spawn(|| {
                std::thread::sleep(delay);
                (Instant::now(), kill(pid, Signal::SIGKILL).unwrap()).0
            });
            loop {
                let (step, began) = (store.plan(&mut dice), Instant::now());
                if !store.take(&step) {
                    break (step, began < killer.join().unwrap());
                }
                tally.acknowledged.fetch_add(1, Relaxed);
            }
        });
        let ending = store.gateway().0.stop(Signal::SIGKILL);
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&ending), Some(Signal::SIGKILL as i32));
        store.gateway().0.restart();
        let has_left_something = store.check(cut_off, &mut dice);
        tally.kills.fetch_add(1, Relaxed);
        tally.midway.fetch_add(is_midway.into(), Relaxed);
        tally.left_something.fetch_add((is_midway && has_left_something).into(), Relaxed);
    }
    store.check_all();
    store.gateway().1.cli(&["audit", "verify"]).exits(0);
}
