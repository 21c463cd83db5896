//! What can be done with a workspace, each with the requests that decide it. They state facts only.

mod changing;
mod leasing;
mod looking;
mod managing;

#[cfg(feature = "internals")]
pub use changing::write_request;
pub use changing::{Author, ChangeFiles, Purge, REMOVE, WRITE};
pub use leasing::{Attach, Attachable, HoldLease};
#[cfg(feature = "internals")]
pub use looking::read_request;
pub use looking::{
    Archive, ENUMERATE, Enumerate, FileReader, ListFiles, ListWorkspaces, READ, ReadFile, ReadHistory,
    SearchFiles, SeeStatus, ShowHits, list_request,
};
pub use managing::{Administer, Chore, Order, RecordDrift, Tidy};
