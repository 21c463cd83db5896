//! The pinned tools as an agent meets them: by name, in a list, and with the check of their arguments.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Servers;
use super::actions::{CheckedArguments, RunServer, call_request};
use super::checks::Checks;
use crate::base::masking::mask;
use crate::base::secret::sha256_hex;
use crate::base::{Code, EmployeeName, Refusal, fit};
use crate::guard::{Call, CallSummary, Caller};
use crate::home::{Definitions, PinnedServer, PinnedTool};
use crate::policy::Input;
use crate::tool::NOT_AN_OBJECT;

const MAX_CHECKS: usize = 8192;

#[derive(Clone)]
pub struct ServerTool {
    pub(super) server: Arc<PinnedServer>,
    /// The server's own name for it.
    pub(super) own: String,
}

impl ServerTool {
    pub(super) fn pinned(&self) -> &PinnedTool {
        &self.server.tools[&self.own]
    }

    pub(super) fn definition(&self) -> &Value {
        &self.server.record.tools[&self.own]
    }

    /// Whether its server has described it otherwise in `said`, or left it out.
    pub(super) fn differs_in(&self, said: &Definitions) -> bool {
        said.get(&self.own) != Some(self.definition())
    }

    /// Whether a call of it gets checkpoints, which wait for the disk.
    pub(super) fn needs_checkpoints(&self) -> bool {
        !self.pinned().is_read_only && !self.server.record.launch.writable.is_empty()
    }

    pub fn name(&self) -> &'static str {
        self.pinned().action
    }

    /// Equal while a client would be told the same of it.
    pub fn pin(&self) -> &str {
        &self.pinned().pin
    }

    /// As it was pinned, under the name that an agent calls it by.
    pub fn listing(&self) -> Option<rmcp::model::Tool> {
        let mut tool: rmcp::model::Tool = serde_json::from_value(self.definition().clone()).ok()?;
        tool.name = self.name().into();
        Some(tool)
    }

    /// No argument is a mere remark, and none can pose as one of a card's own fields.
    pub fn summary(&self, arguments: &CheckedArguments) -> CallSummary {
        let mut sorted = arguments.sent.clone();
        sorted.sort_all_objects();
        let given = sorted.as_object().into_iter().flatten();
        let shown = given.map(|(name, value)| (format!("input.{name}"), value.clone())).collect();
        CallSummary { scope: sha256_hex(format!("{}{sorted}", self.pin())), ..CallSummary::of(&shown) }
    }
}

impl Servers {
    pub fn find(&self, name: &str) -> Option<ServerTool> {
        let (server, own) = name.split_once("__")?;
        let server = Arc::clone(self.guard.settings.servers().get(server)?);
        server.tools.contains_key(own).then(|| ServerTool { server, own: own.to_owned() })
    }

    /// The refusal of a tool that is not pinned, if there is more to say than that there is none.
    pub fn withheld(&self, employee: &EmployeeName, name: &str) -> Option<Refusal> {
        let ((server, own), servers) = (name.split_once("__")?, self.guard.settings.servers());
        self.guard.settings.agent(employee)?.ok()?.servers.iter().find(|given| given.as_str() == server)?;
        if let Some((_, cause)) = servers.invalid.iter().find(|(file, _)| file == server || file.is_empty()) {
            return Some(Refusal::new(
                Code::ServerUnavailable,
                format!("An operator must mend this server: {cause}"),
            ));
        }
        self.store.offered(servers.get(server)?)?.tools.get(own)?;
        let message = "This tool is new, and is not offered until an Admin has accepted it in the dashboard.";
        Some(Refusal::new(Code::ToolChanged, message))
    }

    /// Changes whenever [`Servers::offered_to`] may, other than by the employee's facts or the policies.
    pub fn state_for(&self, call: &Call) -> Vec<String> {
        let servers = self.guard.settings.servers();
        let given = call.employee.servers.iter().filter_map(|name| servers.get(name.as_str()));
        given
            .flat_map(|server| {
                [
                    server.digest.clone(),
                    self.store.offered(server).map(|it| it.digest.clone()).unwrap_or_default(),
                ]
            })
            .collect()
    }

    /// The tools that this employee could be allowed with some arguments.
    pub fn offered_to(&self, call: &Call) -> Vec<ServerTool> {
        let (servers, engine, mut tools) = (self.guard.settings.servers(), self.guard.engine(), Vec::new());
        let any = Input { value: Value::Null, inexact: Default::default() };
        for server in servers.all().filter(|server| call.employee.servers.contains(&server.name)) {
            let (call, offered) = (respelt(call.clone(), server), self.store.offered(server));
            let all =
                server.tools.keys().map(|own| ServerTool { server: Arc::clone(server), own: own.clone() });
            tools.extend(all.filter(|tool| {
                let changed = offered.as_ref().is_some_and(|it| tool.differs_in(&it.tools));
                engine.could_call(
                    &call_request(&call, &server.name, tool.pinned(), changed, &any, Default::default())
                        .into(),
                ) && self.checks(tool).is_ok()
            }));
        }
        tools
    }

    /// Nothing is added to the arguments, and nothing taken away.
    pub fn accept(
        &self,
        caller: &Caller,
        tool: &ServerTool,
        given: Map<String, Value>,
    ) -> Result<Arc<CheckedArguments>, Refusal> {
        let (sent, checks) = (Value::Object(given), self.checks(tool));
        let unfit = |cause: String| {
            let cause = mask(fit::start(&cause, 2000)).into_owned();
            Refusal::invalid(format!(
                "The arguments do not fit {}: {cause}. List the tools to see what it takes.",
                tool.name()
            ))
        };
        let input = match &*checks {
            _ if sent.get(NOT_AN_OBJECT).is_some() => {
                Err(unfit("`arguments` must be a JSON object".to_owned()))
            }
            Ok(checks) => checks.input(&sent).map_err(unfit),
            Err(cause) => Err(Refusal::new(
                Code::ServerUnavailable,
                format!("This tool cannot be called, since {cause}. Do without it."),
            )),
        };
        if input.is_err() {
            // Whoever may not use the server learns that, and nothing of its tools.
            self.guard.recheck(RunServer::at_all(self.guard.gather(caller)?.call, &tool.server))?;
        }
        Ok(Arc::new(CheckedArguments { input: input?, sent }))
    }

    fn checks(&self, tool: &ServerTool) -> Arc<Result<Checks, String>> {
        if let Some(checks) = self.checks.lock().get(tool.pin()) {
            return Arc::clone(checks);
        }
        let checks = Arc::new(Checks::of(tool.definition()));
        let mut all = self.checks.lock();
        if all.len() >= MAX_CHECKS {
            all.clear();
        }
        all.insert(tool.pin().to_owned(), Arc::clone(&checks));
        checks
    }
}

/// An entry of a tool list that is no tool's name, and is one in another letter case, means that tool.
pub(super) fn respelt(mut call: Call, server: &PinnedServer) -> Call {
    for list in [&mut call.employee.denied_tools, &mut call.employee.allowed_tools] {
        let is_a_slip = |entry: &&String| {
            entry
                .split_once("__")
                .is_some_and(|(of, own)| of == server.name.as_str() && !server.tools.contains_key(own))
        };
        let meant = list
            .iter()
            .filter(is_a_slip)
            .flat_map(|entry| server.tools.values().filter(|tool| tool.action.eq_ignore_ascii_case(entry)));
        let meant: Vec<String> = meant.map(|tool| tool.action.to_owned()).collect();
        list.extend(meant);
    }
    call
}
