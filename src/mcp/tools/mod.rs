//! The table of tools. An entry says once what a model is told and what runs, so the two cannot drift apart.

mod arguments;
mod browser;
mod call;
mod shell;
mod workspace;

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{JsonObject, ToolAnnotations};

pub use arguments::Arg;
pub(super) use arguments::{NOT_AN_OBJECT, compact_size};
pub use call::{Call, Reply, cancelled};

use crate::domain::{Code, Refusal};

static TABLE: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let browsing = browser::tools().into_iter().map(|tool| Tool { needs_browser: true, ..tool });
    workspace::tools().into_iter().chain(browsing).chain(shell::tools()).collect()
});

/// Every tool, in the order in which they are listed.
pub fn all() -> &'static [Tool] {
    &TABLE
}

pub(super) fn named(name: &str) -> Option<&'static Tool> {
    all().iter().find(|tool| tool.name == name)
}

/// What a client is shown while there is no gateway to ask: calling one says how to start it.
pub(super) fn without_a_gateway() -> Vec<rmcp::model::Tool> {
    workspace::tools().iter().map(Tool::listing).collect()
}

type Run = Box<dyn Fn(Call) -> BoxFuture<'static, Result<Reply, Refusal>> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    /// The tool is listed for an employee that could be allowed this Cedar action.
    pub action: &'static str,
    /// Without a container runtime it could be allowed, but never work.
    pub needs_browser: bool,
    description: &'static str,
    args: Vec<Arg>,
    max_argument_bytes: usize,
    annotations: ToolAnnotations,
    run: Run,
}

impl Tool {
    /// A tool that changes something, destroys nothing and stays on this machine, until told otherwise.
    ///
    /// `run` is called a second time for the same call if a person approves what was first refused.
    pub fn new<F>(
        name: &'static str,
        description: &'static str,
        action: &'static str,
        run: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Reply, Refusal>> + Send + 'static,
    {
        Self {
            name,
            action,
            description,
            needs_browser: false,
            args: Vec::new(),
            max_argument_bytes: usize::MAX,
            annotations: ToolAnnotations::new().read_only(false).destructive(false).open_world(false),
            run: Box::new(move |call| run(call).boxed()),
        }
    }

    pub fn arg(mut self, arg: Arg) -> Self {
        self.args.push(arg);
        self
    }

    pub fn read_only(self) -> Self {
        Self { annotations: self.annotations.read_only(true), ..self }
    }

    /// It may overwrite or remove something.
    pub fn destructive(self) -> Self {
        Self { annotations: self.annotations.destructive(true), ..self }
    }

    /// It may reach beyond this machine.
    pub fn open_world(self) -> Self {
        Self { annotations: self.annotations.open_world(true), ..self }
    }

    fn capped_at(self, max_argument_bytes: usize) -> Self {
        Self { max_argument_bytes, ..self }
    }

    /// No output schema is declared: results then need no `structuredContent`, which some clients would show
    /// in place of the text and the image.
    pub(super) fn listing(&self) -> rmcp::model::Tool {
        rmcp::model::Tool::new(self.name, self.description, arguments::schema(&self.args))
            .with_annotations(self.annotations.clone())
    }

    /// The arguments in the types that the schema names. `bytes` is their size as compact JSON.
    pub(super) fn accept(&self, given: JsonObject, bytes: usize) -> Result<JsonObject, Refusal> {
        if bytes > self.max_argument_bytes {
            let message = format!(
                "The arguments are {bytes} bytes as JSON, and {} takes at most {}. Quotes, backslashes and \
                 line breaks count twice. Split the text over several files.",
                self.name, self.max_argument_bytes
            );
            return Err(Refusal::new(Code::TooLarge, message));
        }
        arguments::accept(self.name, &self.args, given)
    }

    pub(super) async fn run(&self, call: Call) -> Result<Reply, Refusal> {
        (self.run)(call).await
    }
}
