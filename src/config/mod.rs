//! The home's layout and the files in it that people edit. Every read sees the file as it is now.

mod agent;
mod credentials;
mod gateways;
mod home;
mod section;
mod settings;
mod site;
mod watched;

pub use agent::AgentConfig;
pub use credentials::Credentials;
pub use gateways::{GatewayRecord, running_gateways};
pub use home::Home;
pub use section::Invalid;
pub use settings::{PolicyFile, Settings, is_policy_file};
pub use site::{ComputerUse, Config, Notifications, Permission, Runtime};
