//! How much a seeded test does, and the damage that fuzzers deal. The unit tests and `tests/it` both compile this file.

use std::fmt::Display;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

const PIECE: &str = "[\\[\\]{}()\"'=.,;:@#/*+\\\\ \r\n\t\0界\u{301}\u{feff}0-9ae-]{0,3}|\\PC";

/// `long` is for `tests/long`.
pub fn rounds<T>(quick: T, long: T) -> T {
    if std::env::var_os("CEDARCHEST_TEST_LONG").is_some() { long } else { quick }
}

/// Says how much this test has done. `tests/long` gathers these lines from a part that passes.
pub fn count(done: impl Display) {
    println!("counted: {done}, in {}", std::thread::current().name().unwrap_or_default());
}

/// The same cases on every run.
pub fn cases(quick: u32, long: u32) -> ProptestConfig {
    let cases = rounds(quick, long);
    count(format_args!("{cases} cases"));
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        max_shrink_time: 60_000,
        ..ProptestConfig::default()
    }
}

/// `sound` with a few stretches replaced.
pub fn damaged(sound: &str) -> impl Strategy<Value = String> + use<> {
    let (sound, piece) = (sound.to_owned(), prop::string::string_regex(PIECE).unwrap());
    prop::collection::vec((any::<Index>(), 0..4_usize, piece.boxed()), 1..4).prop_map(move |changes| {
        changes.into_iter().fold(sound.clone(), |mut text, (at, length, piece)| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), &piece);
            text
        })
    })
}

/// `sound` with a few bytes replaced, put in or taken out, and now and then cut short.
pub fn damaged_bytes(sound: &[u8]) -> impl Strategy<Value = Vec<u8>> + use<> {
    let (sound, byte) = (sound.to_owned(), prop_oneof![any::<u8>(), 0..8_u8, Just(0xFF)]);
    prop::collection::vec((any::<Index>(), 0..12, byte), 1..4).prop_map(move |changes| {
        changes.into_iter().fold(sound.clone(), |mut bytes, (at, how, byte)| {
            let at = at.index(bytes.len() + 1);
            match how {
                _ if at == bytes.len() => bytes.push(byte),
                0 => bytes.truncate(at),
                1 => bytes.insert(at, byte),
                2 => drop(bytes.remove(at)),
                _ => bytes[at] = byte,
            }
            bytes
        })
    })
}
