//! Starts a container as a session would, to show that this engine can: its confinement, and a mount from the home.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use tokio::io::AsyncReadExt;

use super::container::{Container, Recipe};
use super::mount::Source;
use crate::base::Refusal;
use crate::base::secret::random_hex;
use crate::home::Home;

pub const CHROMIUM: &str = "/usr/lib/chromium/chromium-headless-shell";
const LIMIT: Duration = Duration::from_secs(30);

/// The container sees only an empty folder, which is removed again, and ends by itself.
pub async fn try_container(home: &Home, image: &str) -> Result<(), Refusal> {
    let failed = |cause| Refusal::storage("make a folder in the home for a trial", cause);
    let folder = tempfile::Builder::new().prefix(".trial").tempdir_in(home.root()).map_err(failed)?;
    let found = folder.path().metadata().map_err(failed)?;
    let recipe = Recipe {
        max_file_bytes: 0,
        name: format!("cedarchest-trial-{}", random_hex::<8>()),
        image,
        labels: HashMap::new(),
        mount: Some(Source { path: folder.path(), identity: (found.dev(), found.ino()) }),
        command: vec![CHROMIUM.into(), "--version".into()],
    };
    let (container, mut streams) = Container::of(recipe).await?;
    let answered = tokio::time::timeout(LIMIT, streams.output.read_u8()).await;
    container.remove().await;
    if matches!(answered, Ok(Ok(_))) { Ok(()) } else { Err(container.failure()) }
}
