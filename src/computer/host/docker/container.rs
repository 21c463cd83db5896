//! One session's container: everything that confines it, in one place. It is removed when it is dropped, and
//! it ends by itself when the gateway's stream to it does.

use std::collections::HashMap;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bollard::Docker;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, HostConfig, HostConfigLogConfig, ResourcesUlimits};
use bollard::query_parameters::{
    AttachContainerOptionsBuilder, CreateContainerOptionsBuilder, RemoveContainerOptionsBuilder,
    WaitContainerOptionsBuilder,
};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite};
use tokio_util::io::StreamReader;

use super::engine::{engine, is_absent, no_image, unavailable};
use super::labels::labels;
use super::mount::{self, Mark, Source};
use crate::base::text::excerpt;
use crate::base::{Code, Refusal};
use crate::computer::actions::Sweep;
use crate::computer::host::launch::Launch;
use crate::guard::Permit;
use crate::home::Home;

const ACCOUNT: &str = "sandbox";
const MAX_PRELUDE_BYTES: u64 = 256;
/// A stop and a shutdown wait for the removal, and must end even if the engine hangs.
const REMOVE_LIMIT: Duration = Duration::from_secs(20);
const MIB: i64 = 1024 * 1024;
const MEMORY_BYTES: i64 = 2048 * MIB;
const TEMPORARY_BYTES: i64 = 512 * MIB;
/// Chromium passes every frame through shared memory, and Docker's 64 MiB are too few for a large window.
const SHARED_MEMORY_BYTES: i64 = 1024 * MIB;
/// Threads count too; an idle browser has about 60.
const PROCESSES: i64 = 512;
/// Two cores. A quota, because Docker refuses a count of cores that the machine lacks.
const CPU_MICROSECONDS: (i64, i64) = (200_000, 100_000);

pub struct Container {
    docker: Docker,
    name: String,
    removed: AtomicBool,
    /// The last line on its stderr, which is read along with its stdout.
    last_words: Arc<Mutex<String>>,
}

/// A container's stdin and stdout.
pub struct ContainerStreams {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: Pin<Box<dyn AsyncBufRead + Send>>,
}

/// All that differs between containers.
pub(super) struct Recipe<'a> {
    pub name: String,
    pub image: &'a str,
    pub labels: HashMap<String, String>,
    pub mount: Option<Source<'a>>,
    pub command: Vec<String>,
    pub max_file_bytes: u64,
}

impl Container {
    /// Starts `command` in a new container. A workspace is confirmed to be the right folder by then.
    pub async fn run(
        launch: &Launch,
        home: &Home,
        command: Vec<String>,
    ) -> Result<(Self, ContainerStreams), Refusal> {
        let name = format!("cedarchest-{}-{}", launch.employee, launch.session);
        let mount =
            launch.mount.as_ref().map(|it| Source { path: &it.data_dir, identity: (it.device, it.inode) });
        Self::of(Recipe {
            name,
            image: &launch.image,
            labels: labels(launch, home),
            mount,
            command,
            max_file_bytes: launch.max_file_bytes,
        })
        .await
    }

    pub(super) async fn of(recipe: Recipe<'_>) -> Result<(Self, ContainerStreams), Refusal> {
        let mark = recipe.mount.as_ref().map(Mark::set).transpose()?;
        let (name, image) = (recipe.name.clone(), recipe.image);
        let (docker, body) = (engine()?, confined(recipe)?);
        let options = CreateContainerOptionsBuilder::new().name(&name).build();
        // The engine finishes a create whose caller has left. A task of its own sees it through, so that
        // dropping this future removes the container afterwards and not before.
        let creating = tokio::spawn(async move {
            let container =
                Self { docker, name, removed: AtomicBool::new(false), last_words: Arc::default() };
            container.docker.create_container(Some(options), body).await.map(|_| container)
        });
        let created = creating.await.map_err(|error| Refusal::new(Code::Internal, error.to_string()))?;
        let container = created.map_err(|error| not_created(error, image))?;

        match container.start(mark).await {
            Ok(streams) => Ok((container, streams)),
            Err(refusal) => {
                container.remove().await;
                Err(refusal)
            }
        }
    }

    async fn start(&self, mark: Option<Mark>) -> Result<ContainerStreams, Refusal> {
        let all =
            AttachContainerOptionsBuilder::new().stream(true).stdin(true).stdout(true).stderr(true).build();
        let attached = self.docker.attach_container(&self.name, Some(all)).await.map_err(unavailable)?;
        self.docker.start_container(&self.name, None).await.map_err(|error| match error {
            Error::DockerResponseServerError { message, .. } => not_started(&message),
            error => unavailable(error),
        })?;
        let last_words = self.last_words.clone();
        let stdout = attached.output.map_err(io::Error::other).map_ok(move |output| match output {
            LogOutput::StdOut { message } => message,
            other => {
                other.to_string().lines().last().inspect(|line| *last_words.lock() = (*line).to_owned());
                Bytes::new()
            }
        });
        let mut output = Box::pin(StreamReader::new(stdout));
        if let Some(mark) = mark {
            let mut line = String::new();
            match (&mut output).take(MAX_PRELUDE_BYTES).read_line(&mut line).await {
                Ok(1..) => mark.confirm(&line)?,
                Ok(0) | Err(_) => return Err(self.failure()),
            }
        }
        Ok(ContainerStreams { input: attached.input, output })
    }

    /// Why its command ended before it was of use.
    pub fn failure(&self) -> Refusal {
        not_started(&format!("the last it printed was {}", excerpt(&self.last_words.lock())))
    }

    /// If the engine cannot be reached, the container is left to end by itself or be swept.
    pub async fn remove(&self) {
        if let Err(error) = remove(&self.docker, &self.name).await {
            tracing::warn!(container = self.name, %error, "could not remove a container");
        }
        self.removed.store(true, Ordering::Relaxed);
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (*self.removed.get_mut(), tokio::runtime::Handle::try_current()) {
            let (docker, name) = (self.docker.clone(), std::mem::take(&mut self.name));
            runtime.spawn(async move { remove(&docker, &name).await });
        }
    }
}

/// Returns once the container is gone, whoever removed it.
async fn remove(docker: &Docker, name: &str) -> Result<(), Error> {
    let removal = async {
        let forced = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
        match docker.remove_container(name, Some(forced)).await {
            Err(Error::DockerResponseServerError { status_code: 409, .. }) => {
                // The engine's own removal of an exited container is under way.
                let removed = WaitContainerOptionsBuilder::new().condition("removed").build();
                docker.wait_container(name, Some(removed)).next().await;
                Ok(())
            }
            Err(error) if is_absent(&error) => Ok(()),
            done => done,
        }
    };
    tokio::time::timeout(REMOVE_LIMIT, removal).await.unwrap_or(Err(Error::RequestTimeoutError))
}

fn confined(recipe: Recipe) -> Result<ContainerCreateBody, Refusal> {
    // Half of the usual room is the profile's. A download and two uploads must fit beside it, and count as memory.
    let more = (3 * recipe.max_file_bytes.cast_signed() - TEMPORARY_BYTES / 2).max(0);
    let mut tmpfs =
        HashMap::from([("/tmp".to_owned(), format!("size={}m,mode=1777", (TEMPORARY_BYTES + more) / MIB))]);
    tmpfs.extend(recipe.mount.as_ref().map(|_| mount::screen()));
    let host_config = HostConfig {
        network_mode: Some("none".into()),
        readonly_rootfs: Some(true),
        security_opt: Some(vec!["no-new-privileges".into()]),
        cap_drop: Some(vec!["ALL".into()]),
        // For root alone: to read the 0700 folder of the user who runs the gateway, and to stop being root.
        // DAC_READ_SEARCH sounds narrower, but it also unlocks open_by_handle_at, which reaches past a mount.
        cap_add: recipe.mount.as_ref().map(|_| ["DAC_OVERRIDE", "SETUID", "SETGID"].map(String::from).into()),
        mounts: recipe.mount.as_ref().map(mount::bind).transpose()?.map(|bind| vec![bind]),
        tmpfs: Some(tmpfs),
        ipc_mode: Some("private".into()),
        memory: Some(MEMORY_BYTES + more),
        memory_swap: Some(MEMORY_BYTES + more),
        shm_size: Some(SHARED_MEMORY_BYTES),
        pids_limit: Some(PROCESSES),
        cpu_quota: Some(CPU_MICROSECONDS.0),
        cpu_period: Some(CPU_MICROSECONDS.1),
        // The engine allows core dumps, which would put cookies and typed passwords on the host's disk.
        ulimits: Some(vec![ResourcesUlimits { name: Some("core".into()), soft: Some(0), hard: Some(0) }]),
        // Its output is the session's traffic, which must not reach a log.
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        auto_remove: Some(true),
        ..HostConfig::default()
    };
    let (user, mut entrypoint) = match recipe.mount {
        Some(_) => ("root", mount::prelude(ACCOUNT)),
        None => (ACCOUNT, Vec::new()),
    };
    entrypoint.extend(["/usr/bin/tini".into(), "--".into()]);
    Ok(ContainerCreateBody {
        image: Some(recipe.image.to_owned()),
        entrypoint: Some(entrypoint),
        cmd: Some(recipe.command),
        user: Some(user.into()),
        // Chromium spells the names of files in the locale's encoding.
        env: Some(vec!["HOME=/tmp".into(), "LC_CTYPE=C.UTF-8".into()]),
        labels: Some(recipe.labels),
        open_stdin: Some(true),
        // Closes stdin when the gateway's stream ends, even by SIGKILL.
        stdin_once: Some(true),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        host_config: Some(host_config),
        ..ContainerCreateBody::default()
    })
}

fn not_started(cause: &str) -> Refusal {
    let message = format!(
        "The browser did not start: {cause}. An operator checks Docker with `cedarchest doctor`, and rebuilds the \
         image with `cedarchest image build`."
    );
    Refusal::new(Code::RuntimeUnavailable, message)
}

fn not_created(error: Error, image: &str) -> Refusal {
    match &error {
        _ if is_absent(&error) => no_image(image),
        Error::DockerResponseServerError { message, .. } if message.contains("bind source path") => {
            mount::unseen()
        }
        _ => unavailable(error),
    }
}

pub async fn sweep(permit: Permit<Sweep>) -> Result<(), Refusal> {
    remove(&engine()?, &permit.into_action().container.id).await.map_err(unavailable)
}
