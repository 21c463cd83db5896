//! The labels that say whose a container is, and finding containers by them.

use std::collections::HashMap;

use bollard::models::{ContainerSummary, ContainerSummaryStateEnum as State};
use bollard::query_parameters::ListContainersOptionsBuilder;

use super::engine::{engine, unavailable};
use crate::base::{InstanceId, Refusal, SessionId};
use crate::computer::host::launch::Launch;
use crate::home::Home;
use crate::sessions::Lease;

const VERSION: (&str, &str) = ("cedarchest.labels", "1");
const HOME: &str = "cedarchest.home";
const GATEWAY: &str = "cedarchest.gateway";
const SESSION: &str = "cedarchest.session";
const EMPLOYEE: &str = "cedarchest.employee";
const DEADLINE: &str = "cedarchest.deadline";
const WORKSPACE: &str = "cedarchest.workspace";
const EPOCH: &str = "cedarchest.lease-epoch";

/// A container, as its labels describe it.
#[derive(Debug)]
pub struct LabelledContainer {
    pub id: String,
    pub home: String,
    pub gateway: InstanceId,
    pub session: SessionId,
    pub exited: bool,
    pub deadline_ms: i64,
    pub lease: Option<Lease>,
}

/// One spelling of the home, however it was reached.
pub fn home_label(home: &Home) -> String {
    home.root().canonicalize().as_deref().unwrap_or(home.root()).display().to_string()
}

pub(super) fn labels(launch: &Launch, home: &Home) -> HashMap<String, String> {
    let mut labels = vec![
        (VERSION.0, VERSION.1.to_owned()),
        (HOME, home_label(home)),
        (GATEWAY, launch.instance.to_string()),
        (SESSION, launch.session.to_string()),
        (EMPLOYEE, launch.employee.to_string()),
        (DEADLINE, launch.deadline.to_string()),
    ];
    if let Some(mount) = &launch.mount {
        labels.extend([(WORKSPACE, mount.workspace.to_string()), (EPOCH, mount.lease_epoch.to_string())]);
    }
    labels.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// The containers labelled with this home, but for those whose labels this version cannot read.
pub async fn containers(home: &Home) -> Result<Vec<LabelledContainer>, Refusal> {
    let filters = HashMap::from([("label", vec![format!("{HOME}={}", home_label(home))])]);
    let options = ListContainersOptionsBuilder::new().all(true).filters(&filters).build();
    let all = engine()?.list_containers(Some(options)).await.map_err(unavailable)?;
    Ok(all.into_iter().filter_map(read).collect())
}

fn read(container: ContainerSummary) -> Option<LabelledContainer> {
    let labels = container
        .labels
        .filter(|labels| labels.get(VERSION.0).is_some_and(|version| version == VERSION.1))?;
    let lease = match labels.get(WORKSPACE) {
        Some(id) => Some(Lease { workspace: id.parse().ok()?, epoch: labels.get(EPOCH)?.parse().ok()? }),
        None => None,
    };
    Some(LabelledContainer {
        id: container.id?,
        home: labels.get(HOME)?.clone(),
        gateway: labels.get(GATEWAY)?.parse().ok()?,
        session: labels.get(SESSION)?.parse().ok()?,
        exited: matches!(container.state, Some(State::EXITED | State::DEAD)),
        deadline_ms: labels.get(DEADLINE)?.parse::<jiff::Timestamp>().ok()?.as_millisecond(),
        lease,
    })
}
