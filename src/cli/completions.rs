//! `completions` and `man`: both are made from the argument parser, so they cannot fall behind it.

use std::path::PathBuf;

use super::outcome::{Exit, Failure, Outcome};
use super::terminal;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mkdir -p ~/.local/share/bash-completion/completions ~/.config/fish/completions
  cedarchest completions bash > ~/.local/share/bash-completion/completions/cedarchest
  cedarchest completions fish > ~/.config/fish/completions/cedarchest.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

/// Print the manual page, or write a page for every command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cedarchest man | man -l -
  cedarchest man --dir ~/.local/share/man/man1")]
pub struct ManArgs {
    /// Write all the pages into this folder
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

pub fn run(mut command: clap::Command, args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "cedarchest", &mut script);
    terminal::say(String::from_utf8(script)?)?;
    Ok(Exit::Done)
}

pub fn man(command: clap::Command, args: ManArgs) -> Outcome {
    let command = command.propagate_version(true).disable_help_subcommand(true);
    if let Some(dir) = args.dir {
        std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(command, &dir))
            .map_err(|error| Failure::new(format!("cannot write to {}: {error}", dir.display())))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page)?;
        terminal::say(String::from_utf8(page)?)?;
    }
    Ok(Exit::Done)
}
