//! Reads a file that commands may be writing, and fails rather than give a mixture of two versions.

use std::fs::File;
use std::io::{self, Read};

use crate::base::{Code, Refusal};
use crate::home::Stamp;

pub(super) struct Steady {
    file: io::Take<File>,
    stamp: Stamp,
}

impl Steady {
    /// `None` unless it is a plain file.
    pub fn of(file: File) -> Option<Self> {
        let found = file.metadata().ok().filter(|found| found.is_file())?;
        Some(Self { file: file.take(found.len()), stamp: Stamp::of(&found) })
    }
}

impl Read for Steady {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if count == 0 && Stamp::of(&self.file.get_ref().metadata()?) != self.stamp {
            let message = "The file changed while it was copied, so nothing was written. Try again once it is finished.";
            return Err(io::Error::other(Refusal::new(Code::RevisionConflict, message)));
        }
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use super::*;

    #[test]
    fn a_file_that_is_cut_short_or_grows_meanwhile_is_not_given_as_whole() {
        for (length, is_whole) in [(None, true), (Some(2), false), (Some(9), false)] {
            let mut file = tempfile::tempfile().unwrap();
            file.write_all(b"whole").and_then(|()| file.rewind()).unwrap();
            let mut steady = Steady::of(file.try_clone().unwrap()).unwrap();
            length.inspect(|length| file.set_len(*length).unwrap());
            assert_eq!(steady.read_to_end(&mut Vec::new()).is_ok(), is_whole);
        }
    }
}
