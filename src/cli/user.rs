//! `user`: the first Admin, and the way back when a password is lost. Everything else about accounts is done
//! in the dashboard.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use clap::Subcommand;
use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

use super::ops::open;
use super::outcome::{Exit, Failure, Outcome};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::base::text::without_bom;
use crate::gateway::Gateway;
use crate::guard::{Operator, Role};
use crate::home::Home;

/// More than any password may have, so that a longer one is refused instead of cut.
const MAX_INPUT_BYTES: u64 = 4096;

const EXAMPLES: &str = "\
Examples:
  cedarchest user add ada --password-stdin                  # type the password; it is not shown
  cedarchest user add ada --password-stdin < password.txt
  cedarchest user reset-password ada --password-stdin       # with the gateway stopped";

/// Create the first Admin, or reset a lost password
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create the first Admin; refused once any account exists
    Add(Credentials),
    /// Give an account a new password; refused while a gateway runs on this home
    ResetPassword(Credentials),
}

#[derive(clap::Args)]
struct Credentials {
    /// The account's name
    name: String,
    /// Read the password from the first line of standard input
    #[arg(long, required = true)]
    password_stdin: bool,
}

pub fn run(home: Home, args: Args) -> Outcome {
    let (language, operator) = (Language::of_terminal(), Operator::at_terminal());
    let done = match args.command {
        // The first Admin may be the first thing in a new home.
        Command::Add(Credentials { name, .. }) => Gateway::on(home)?
            .people
            .add_account(&operator, &name, &read_password(language)?, Role::Admin, None)
            .map(|()| say!(language, "account-added", name = name.trim())),
        Command::ResetPassword(Credentials { name, .. }) => open(home)?
            .people
            .reset_password(&operator, &name, &read_password(language)?)
            .map(|()| say!(language, "account-reset", name = name.trim())),
    };
    terminal::say(done?)?;
    Ok(Exit::Done)
}

fn read_password(language: Language) -> Result<String, Failure> {
    let stdin = io::stdin();
    let echoing = stdin.is_terminal().then(|| tcgetattr(&stdin)).transpose()?;
    if let Some(mut silent) = echoing.clone() {
        silent.local_flags.remove(LocalFlags::ECHO);
        silent.local_flags.insert(LocalFlags::ECHONL);
        tcsetattr(&stdin, SetArg::TCSANOW, &silent)?;
        write!(io::stderr(), "{} ", say!(language, "account-prompt"))?;
    }
    let mut line = String::new();
    let read = stdin.lock().take(MAX_INPUT_BYTES).read_line(&mut line);
    if let Some(echoing) = echoing {
        tcsetattr(&stdin, SetArg::TCSANOW, &echoing)?;
    }
    read.map_err(|cause| Failure::new(format!("Could not read the password: {cause}.")))?;
    Ok(without_bom(&line).trim_end_matches(['\r', '\n']).to_owned())
}
