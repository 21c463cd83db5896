//! The Docker engine, the browser's image and each session's container.

mod container;
mod context;
mod engine;
mod image;
mod labels;
mod mount;
mod trial;

pub use container::{Container, ContainerStreams, sweep};
pub use engine::{DockerStatus, no_image, probe_docker};
pub use image::{build_image, use_docker};
pub use labels::{LabelledContainer, containers, home_label};
pub use mount::MOUNT_PATH;
pub use trial::{CHROMIUM, try_container};
