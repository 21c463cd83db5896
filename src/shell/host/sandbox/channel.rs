//! Messages between the gateway and the sandbox's own processes: a length, JSON, and open descriptors.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const SPACE: usize = rustix::cmsg_space!(ScmRights(4));

#[cfg(target_os = "linux")]
const RECEIVING: RecvFlags = RecvFlags::CMSG_CLOEXEC;
#[cfg(not(target_os = "linux"))]
const RECEIVING: RecvFlags = RecvFlags::empty();

pub(super) fn send(
    mut socket: &UnixStream,
    message: &impl Serialize,
    descriptors: &[BorrowedFd],
) -> io::Result<()> {
    let mut bytes = vec![0; 4];
    serde_json::to_writer(&mut bytes, message)?;
    let length = u32::try_from(bytes.len() - 4).map_err(io::Error::other)?;
    bytes[..4].copy_from_slice(&length.to_le_bytes());
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        attached.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let sent = retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&bytes)], &mut attached, SendFlags::empty()))?;
    socket.write_all(&bytes[sent..])
}

/// Fails with `UnexpectedEof` once the other end has closed.
pub(super) fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Vec<OwnedFd>)> {
    let (mut length, mut space) = ([0; 4], [MaybeUninit::uninit(); SPACE]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let got =
        retry_on_intr(|| recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RECEIVING))?;
    let mut descriptors = Vec::new();
    for message in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    #[cfg(not(target_os = "linux"))]
    descriptors.iter().try_for_each(|it| rustix::io::fcntl_setfd(it, rustix::io::FdFlags::CLOEXEC))?;
    socket.read_exact(&mut length[got.bytes..])?;
    let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut bytes)?;
    Ok((serde_json::from_slice(&bytes)?, descriptors))
}

/// The descriptors of a message that must have just so many.
pub(super) fn exactly<const N: usize>(descriptors: Vec<OwnedFd>) -> io::Result<[OwnedFd; N]> {
    descriptors.try_into().map_err(|_| io::Error::other("too many files are open"))
}

#[cfg(test)]
mod fuzzed {
    use std::ffi::OsString;
    use std::os::fd::AsFd;
    use std::os::unix::ffi::OsStringExt;

    use proptest::prelude::*;

    use super::*;
    use crate::base::{cases, damaged_bytes};
    use crate::shell::host::sandbox::wire::News;

    proptest! {
        #![proptest_config(cases(300, 50_000))]

        #[test]
        fn any_path_arrives_as_it_is_and_each_descriptor_with_its_own_message(
            told in prop::collection::vec((any::<Vec<u8>>(), 0..5_usize), 1..5),
        ) {
            let (near, far) = UnixStream::pair().unwrap();
            for (path, count) in &told {
                send(&near, &News::Touched(OsString::from_vec(path.clone())), &vec![near.as_fd(); *count]).unwrap();
            }
            for sent in told {
                let (News::Touched(path), descriptors) = receive(&far).unwrap() else { panic!("another message") };
                prop_assert_eq!((path.into_vec(), descriptors.len()), sent);
            }
        }

        #[test]
        fn a_damaged_message_spoils_no_other_and_a_short_one_is_the_end(
            text in damaged_bytes(br#"{"Refused":{"path":"/a","why":"Hidden"}}"#), missing in 1..1000_u32,
        ) {
            let ((mut near, far), length) = (UnixStream::pair().unwrap(), text.len() as u32);
            near.write_all(&[&length.to_le_bytes(), &text[..]].concat()).unwrap();
            send(&near, &News::Started, &[]).unwrap();
            near.write_all(&[&(length + missing).to_le_bytes(), &text[..]].concat()).unwrap();
            near.shutdown(std::net::Shutdown::Write).unwrap();
            prop_assert_eq!(receive::<News>(&far).is_ok(), serde_json::from_slice::<News>(&text).is_ok());
            prop_assert!(matches!(receive(&far), Ok((News::Started, _))));
            prop_assert_eq!(receive::<News>(&far).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
