//! `policy explain`.

use super::invocation::{Invocation, print};
use crate::analysis::{Explanation, Question};
use crate::base::locale::{Language, say};
use crate::cli::outcome::{Exit, Failure, Outcome};
use crate::cli::{ops, terminal};
use crate::guard::Operator;

const EXAMPLES: &str = "\
Examples:
  cedarchest policy explain                    # the last refusal of any employee
  cedarchest policy explain ID                 # a decision, by the id that `audit tail` shows
  cedarchest policy explain --agent ann --action write --workspace ID --path notes/a.md";

/// Show the facts of a decision, the policies that made it, and what would have to change
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The id of a logged decision
    #[arg(conflicts_with_all = ["agent", "action"])]
    id: Option<String>,
    /// The employee; alone, this picks its last refusal
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Decide this on the home as it is now, without doing it: start, create, attach, enumerate, status, list, read, write or remove
    #[arg(long, requires = "agent")]
    action: Option<String>,
    /// The workspace to act on
    #[arg(long, value_name = "ID", requires = "action")]
    workspace: Option<String>,
    /// The file to act on
    #[arg(long, requires = "action")]
    path: Option<String>,
}

pub(super) fn run(invocation: &Invocation, args: Args) -> Outcome {
    let question = match args {
        Args { id: Some(id), .. } => Question::Logged { id },
        Args { agent: Some(agent), action: Some(action), workspace, path, .. } => {
            Question::Live { agent, action, workspace, path }
        }
        Args { agent, .. } => Question::LastRefusal { agent },
    };
    let gateway = ops::open(invocation.home.clone())?;
    let subject = invocation.sources.in_force()?;
    let explanation =
        gateway.oversight.explain_with(&subject, &Operator::at_terminal(), &question, invocation.language)?;
    if invocation.json {
        terminal::say_json(&explanation)?;
    } else {
        show(&explanation, invocation.language)?;
    }
    Ok(Exit::Done)
}

fn show(explanation: &Explanation, language: Language) -> Result<(), Failure> {
    let heading = |key: &str| terminal::say(format_args!("\n{}", say!(language, key)));
    print(0, &explanation.summary)?;
    explanation.notes.iter().try_for_each(|note| print(0, note))?;
    if !explanation.changes.is_empty() {
        heading("explain-changes")?;
        explanation.changes.iter().try_for_each(|change| print(2, &format!("- {change}")))?;
    }
    if !explanation.policies.is_empty() {
        heading("explain-policies")?;
    }
    for policy in &explanation.policies {
        print(2, &format!("{}:{}", policy.file, policy.line))?;
        policy.source.lines().try_for_each(|line| print(4, &line.replace('\t', "  ")))?;
    }
    heading("explain-facts")?;
    let width = explanation.facts.iter().map(|fact| fact.name.len()).max().unwrap_or_default();
    explanation.facts.iter().try_for_each(|fact| print(2, &format!("{:width$}  {}", fact.name, fact.value)))
}
