//! `image build`: builds the browser's image, and offers to start using it.

use std::fs;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::outcome::{Exit, Outcome, block_on};
use super::terminal;
use crate::base::locale::{Language, say};
use crate::computer::Authority;
use crate::gateway::Gateway;
use crate::guard::Operator;
use crate::home::Home;

/// How many of the engine's last lines are shown when a build fails behind a spinner.
const LAST_LINES: usize = 15;

/// Build the Docker image that holds the browser
#[derive(clap::Args)]
#[command(after_help = "Examples:
  cedarchest image build --use      # build it and switch config.toml to it
  cedarchest image build --fresh    # get Chromium's latest security updates")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Build the image that `[computer_use] image` names
    Build {
        /// A Debian 12 or newer image to start from [default: debian:bookworm-slim]
        #[arg(long, value_name = "IMAGE")]
        base: Option<String>,
        /// Also trust the certificate authorities in this PEM file, such as an intranet's. Repeatable
        #[arg(long, value_name = "FILE", value_parser = authorities)]
        trust: Vec<Authorities>,
        /// Install the packages anew instead of reusing the last build
        #[arg(long)]
        fresh: bool,
        /// Switch `runtime = "none"` to "docker" without asking
        #[arg(long = "use")]
        switch: bool,
    },
}

/// Named, because clap reads a nested `Vec` as groups of values.
type Authorities = Vec<Authority>;

pub fn run(home: Home, Args { command: Command::Build { base, trust, fresh, switch } }: Args) -> Outcome {
    let (gateway, operator, language) =
        (Gateway::on(home)?, Operator::at_terminal(), Language::of_terminal());
    let image = terminal::line(&gateway.computers.image());
    eprintln!("{}", say!(language, "image-building", image = image.as_str()));
    block_on(async {
        let spinner = ProgressBar::new_spinner()
            .with_style(ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?);
        spinner.enable_steady_tick(Duration::from_millis(120));
        let mut hidden = Vec::new();
        let show = |line: &str| match terminal::line(line) {
            line if spinner.is_hidden() => eprintln!("{line}"),
            line => {
                spinner.set_message(line.clone());
                hidden.drain(..hidden.len().saturating_sub(LAST_LINES));
                hidden.push(line);
            }
        };
        let built = gateway.computers.build_image(&operator, base, trust.concat(), fresh, show).await;
        spinner.finish_and_clear();
        built.inspect_err(|_| hidden.iter().for_each(|line| eprintln!("{line}")))?;
        Ok(Exit::Done)
    })?;
    terminal::say(say!(language, "image-built", image = image))?;

    if !gateway.guard.settings.config().uses_docker() {
        if switch || agrees(&say!(language, "image-offer-switch"))? {
            gateway.computers.use_docker(&operator)?;
            terminal::say(say!(language, "image-switched"))?;
        } else {
            terminal::say(say!(language, "image-how-to-switch"))?;
        }
    }
    Ok(Exit::Done)
}

fn authorities(file: &str) -> Result<Authorities, String> {
    let pem = fs::read(file).map_err(|cause| cause.to_string())?;
    Authority::all_in(&pem)
        .ok_or_else(|| "it is no PEM file with whole `BEGIN CERTIFICATE` blocks".to_owned())
}

/// No, unless there is a terminal to ask at.
fn agrees(question: &str) -> io::Result<bool> {
    let mut answer = String::new();
    if io::stdin().is_terminal() {
        eprint!("{question} ");
        io::stdin().read_line(&mut answer)?;
    }
    Ok(["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}
