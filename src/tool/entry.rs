//! One tool: its name, what a model is told of it, and the use case that it runs.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, Parameters};
use super::reply::{IntoReply, Reply};
use crate::base::{Code, Refusal};
use crate::guard::{CallSummary, Caller};
use crate::home::Config;

/// In every tool, the arguments that only speak to a person, and those that hold a file's text or typed text.
const REMARKS: &[&str] = &["justification", "description"];
const CONTENTS: &[&str] = &["content", "old_string", "new_string", "text"];

/// What a use case is given besides its arguments.
#[derive(Clone)]
pub struct ToolCall {
    pub caller: Caller,
    /// Fires when the client cancels or goes away. The tool's future is never dropped halfway.
    pub cancelled: CancellationToken,
}

/// A call that is ready to run.
pub enum Work {
    /// It waits for the disk, so the entrance chooses its thread.
    Blocking(Box<dyn FnOnce() -> Result<Reply, Refusal> + Send>),
    Async(BoxFuture<'static, Result<Reply, Refusal>>),
}

type Prepare<S> = Box<dyn Fn(&S, ToolCall, &Arguments) -> Result<Work, Refusal> + Send + Sync>;
type Summarise<S> = Box<dyn Fn(&S, &Arguments) -> CallSummary + Send + Sync>;

/// What a client is told of a tool.
pub struct Description {
    pub name: &'static str,
    pub text: &'static str,
    pub parameters: Parameters,
    pub read_only: bool,
    /// It may overwrite, remove or end something.
    pub destructive: bool,
    /// It may reach beyond this machine.
    pub open_world: bool,
}

/// A tool that runs on an `S`, which is its feature.
pub struct Tool<S> {
    pub description: Description,
    /// The tool is listed for an employee that could be allowed each of these Cedar actions.
    pub actions: Vec<&'static str>,
    /// False while the settings mean that it could be allowed, but never work.
    pub can_work: fn(&Config) -> bool,
    max_argument_bytes: usize,
    prepare: Prepare<S>,
    summarise: Summarise<S>,
}

impl<F: Send + Sync + 'static> Tool<Arc<F>> {
    /// A tool that changes something, destroys nothing and stays on this machine, until told otherwise. Its
    /// parameters are the fields of `A`, described by their doc comments.
    ///
    /// `run` is called a second time for the same call if a person approves what was first refused.
    pub fn new<A, R, T>(
        name: &'static str,
        action: &'static str,
        text: &'static str,
        run: impl Fn(Arc<F>, ToolCall, A) -> R + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Future<Output = Result<T, Refusal>> + Send + 'static,
        T: IntoReply,
    {
        Self::preparing(name, action, text, move |feature, call, arguments| {
            Work::Async(run(feature, call, arguments).map(|done| done?.into_reply()).boxed())
        })
    }

    /// As [`Tool::new`], for a use case that waits for the disk.
    pub fn blocking<A, T>(
        name: &'static str,
        action: &'static str,
        text: &'static str,
        run: fn(&F, &Caller, A) -> Result<T, Refusal>,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        T: IntoReply + 'static,
    {
        Self::preparing(name, action, text, move |feature, call, arguments| {
            Work::Blocking(Box::new(move || run(&feature, &call.caller, arguments)?.into_reply()))
        })
    }

    fn preparing<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        action: &'static str,
        text: &'static str,
        prepare: impl Fn(Arc<F>, ToolCall, A) -> Work + Send + Sync + 'static,
    ) -> Self {
        let parameters = Parameters::of::<A>();
        Self {
            description: Description {
                name,
                text,
                parameters,
                read_only: false,
                destructive: false,
                open_world: false,
            },
            actions: vec![action],
            can_work: |_| true,
            max_argument_bytes: usize::MAX,
            prepare: Box::new(move |feature, call, arguments| {
                let typed = serde_path_to_error::deserialize(arguments);
                Ok(prepare(
                    Arc::clone(feature),
                    call,
                    typed.map_err(|error| Refusal::invalid(error.to_string()))?,
                ))
            }),
            summarise: Box::new(|_, arguments| CallSummary::of(arguments)),
        }
    }
}

impl<S: 'static> Tool<S> {
    pub fn read_only(mut self) -> Self {
        self.description.read_only = true;
        self
    }

    pub fn destructive(mut self) -> Self {
        self.description.destructive = true;
        self
    }

    pub fn open_world(mut self) -> Self {
        self.description.open_world = true;
        self
    }

    pub fn needing(mut self, action: &'static str) -> Self {
        self.actions.push(action);
        self
    }

    pub fn working_when(self, can_work: fn(&Config) -> bool) -> Self {
        Self { can_work, ..self }
    }

    /// Bounds the arguments as compact JSON.
    pub fn capped_at(self, max_argument_bytes: usize) -> Self {
        Self { max_argument_bytes, ..self }
    }

    /// For a tool whose arguments alone do not tell a person what they would approve.
    pub fn summarised_by(self, summarise: fn(&S, &Arguments) -> CallSummary) -> Self {
        Self { summarise: Box::new(summarise), ..self }
    }

    /// The same tool for an entrance, which finds the feature with `part`.
    pub fn within<C: 'static>(self, part: fn(&C) -> &S) -> Tool<C> {
        let Self { description, actions, can_work, max_argument_bytes, prepare, summarise } = self;
        Tool {
            description,
            actions,
            can_work,
            max_argument_bytes,
            prepare: Box::new(move |whole, call, arguments| prepare(part(whole), call, arguments)),
            summarise: Box::new(move |whole, arguments| summarise(part(whole), arguments)),
        }
    }

    /// The arguments in the types that the schema names. `bytes` is their size as compact JSON.
    pub fn accept(&self, given: Arguments, bytes: usize) -> Result<Arguments, Refusal> {
        let Description { name, parameters, .. } = &self.description;
        if bytes > self.max_argument_bytes {
            let message = format!(
                "The arguments are {bytes} bytes as JSON, and {name} takes at most {}. Quotes, backslashes and \
                 line breaks count twice. Split the text over several files.",
                self.max_argument_bytes
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        parameters.accept(name, given)
    }

    pub fn prepare(&self, on: &S, call: ToolCall, accepted: &Arguments) -> Result<Work, Refusal> {
        (self.prepare)(on, call, accepted)
    }

    pub fn summary(&self, on: &S, accepted: &Arguments) -> CallSummary {
        CallSummary { remarks: REMARKS, contents: CONTENTS, ..(self.summarise)(on, accepted) }
    }
}
