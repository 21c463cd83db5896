//! The home: where things lie in it, the settings that people edit, and the ways to change a file safely.
//! Every read sees a file as it is now.

mod agent;
mod brakes;
mod changes;
mod credentials;
pub mod database;
mod documents;
pub mod durable;
mod editor;
mod first_run;
pub mod fleet;
mod gateways;
mod layout;
mod likeness;
mod links;
mod loaded;
mod lock;
mod policy_folder;
mod presence;
mod preset;
mod restraints;
mod saving;
mod section;
mod servers;
mod settings;
mod site;
pub mod spare_levels;
mod spending;
mod teams;
mod threat;
mod tokens;
mod watched;

pub use agent::{AgentConfig, DEFAULT_CHECKPOINT_MIB, Switch};
pub use brakes::Brake;
pub use changes::{Changes, MAX_WATCHES, Stamp};
pub use credentials::Credentials;
pub use documents::Alteration;
pub use editor::{edit_file, set_key, with_key, with_list};
pub use gateways::{GatewayRecord, running_gateways};
pub use layout::{CHECKPOINTS_FOLDER, Home, SCRATCH_FOLDER, SERVER_SECRETS_FOLDER};
pub use likeness::take_after;
pub use links::{Resolved, is_loop, resolve, resolve_beneath, resolve_by};
pub use loaded::{LoadedFiles, SettingsChange};
pub use lock::{Access, FileLock, PATIENCE};
pub use policy_folder::PolicyFiles;
pub use presence::Presence;
pub use preset::Preset;
pub use restraints::{Restraint, Restraints};
pub use saving::has_writer;
pub use section::Invalid;
pub use servers::{
    Definitions, PinnedServer, PinnedTool, SERVERS_VERSION, ServerFiles, ServerLaunch, ServerRecord,
    is_tool_name,
};
pub use settings::Settings;
pub use site::{ComputerUse, Config, Limits, Retention, Runtime};
pub use spending::Spending;
pub use teams::{NO_TOOL, SettingsFile};
pub use threat::Threat;
pub use tokens::Tokens;
pub use watched::Watched;
