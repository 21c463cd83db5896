//! Turns a permit into a command or a file operation in one of the session's sandboxes.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use super::environment;
use super::files::{FileState, FileStream};
use super::placeholders::{Placeholders, make_state};
use super::pool::{Sandboxes, Tenure};
use super::probe::chosen;
use super::runner::Runner;
use super::running::{Running, too_slow, unavailable};
use super::wire::{FileTask, Program};
use crate::base::{Code, Refusal};
use crate::guard::{FileExposure, Permit};
use crate::shell::actions::{Exec, FileAccess, ServerPlan, StartsServer, Streams};
use crate::shell::confinement::{Confinement, Openness, SETTINGS};
use crate::shell::host::checkpoints::Recording;
use crate::shell::host::repository;
use crate::shell::host::scratch::Scratch;
use crate::shell::host::tracks::Tracks;
use crate::shell::setting::Setting;
use crate::shell::view::View;

/// A command's own processes are counted with those that look after it.
const SPARE_PROCESSES: u64 = 8;

impl Sandboxes {
    pub fn exec(
        &self,
        permit: Permit<Exec>,
        mut recording: Option<Recording>,
        exposure: FileExposure,
    ) -> Result<Running, Refusal> {
        let (command, mut placeholders) = (permit.action().command(), Placeholders::default());
        let Exec { setting, view, arguments, workdir, time_limit, streams, .. } = permit.into_action();
        let (on_terminal, variables, state, folders) = match streams {
            Streams::Terminal { variables, state, folders, .. } => (true, variables, state, folders),
            _ => Default::default(),
        };
        let (mut tracks, changeable) = (
            Tracks::new(
                exposure,
                view.as_ref().map(|view| view.confinement.clone()),
                setting.scratch.join(Scratch::TEMPORARY),
            ),
            setting.changeable(view.as_ref()),
        );
        let mut program = Program { arguments, workdir, on_terminal, ..Program::default() };
        let sandbox = match view {
            None => {
                program.environment = environment::unconfined(&setting.machine);
                let settings = self.quota.scratch.furnish(&setting.machine, &setting.config.hide, false);
                program.environment.extend(environment::unattended(&settings.map_err(unavailable)?));
                self.unconfined(&setting.machine)
            }
            Some(view) => {
                let tenure = if on_terminal { Tenure::OnTerminal } else { tenure(&view) };
                let (runner, confinement) = self.prepare(&setting, view, &state)?;
                make_state(&state, &folders).map_err(cannot_make)?;
                placeholders =
                    Placeholders::make(&confinement, &setting.session.root, &command, tenure == Tenure::Once)
                        .map_err(cannot_make)?;
                program.made.clone_from(&placeholders.paths);
                let named = |path: &Path| named(runner, &confinement, path);
                program.environment =
                    environment::confined(&setting.machine, |path| named(path).display().to_string());
                if !on_terminal {
                    program.environment.extend(environment::unattended(&named(Path::new(SETTINGS))));
                }
                program.workdir = named(&program.workdir);
                program.scratch_is_full = self.quota.scratch_is_full(&setting.limits);
                program.max_processes =
                    (!self.quota.group.holds().1).then_some(setting.limits.processes + SPARE_PROCESSES);
                self.confined(&setting.machine, runner, confinement, tenure)
            }
        };
        program.environment.extend(setting.config.env.clone().into_iter().chain(variables));
        // Operator commands refuse to run for whoever carries these.
        program.environment.insert("CEDARCHEST_AGENT_ID".to_owned(), setting.session.employee.to_string());
        program.environment.insert("CEDARCHEST_SESSION_ID".to_owned(), setting.session.id.to_string());
        let sandbox = sandbox.map_err(unavailable)?;
        let is_blind = sandbox.runner.is_none_or(|runner| runner == Runner::Seatbelt);
        if is_blind {
            tracks.enter_all(&changeable)?;
        }
        if let Some(recording) = &mut recording {
            program.made.iter().for_each(|path| recording.touch(path.clone()));
            if is_blind {
                recording.touch_everything();
            }
        }
        Running::start(sandbox, &program, time_limit, placeholders, (recording, Some(tracks)), None)
            .map_err(unavailable)
    }

    /// Starts another MCP server, and gives the pipes to its input and from its output.
    pub fn serve(
        &self,
        permit: &Permit<impl StartsServer>,
        exposure: Option<FileExposure>,
    ) -> Result<(Running, [OwnedFd; 2]), Refusal> {
        let ServerPlan { setting, view, arguments, variables, .. } =
            permit.action().plan().ok_or_else(|| unavailable("the server has no program"))?;
        let (runner, confinement) = self.prepare(setting, view.clone(), &[])?;
        let mut environment = environment::confined(&setting.machine, |path| {
            named(runner, &confinement, path).display().to_string()
        });
        environment.extend(environment::unattended(&named(runner, &confinement, Path::new(SETTINGS))));
        // A tool may be made to write its caches, so no program or module is looked for there.
        environment.insert("PATH".to_owned(), setting.machine.path.clone());
        environment.remove("PYTHONUSERBASE");
        environment.extend(variables.clone());
        environment.insert("CEDARCHEST_AGENT_ID".to_owned(), setting.session.employee.to_string());
        let program = Program {
            arguments: arguments.clone(),
            // Interpreters look for code in their working folder, so it is one that nothing can write.
            workdir: "/".into(),
            environment,
            scratch_is_full: self.quota.scratch_is_full(&setting.limits),
            max_processes: (!self.quota.group.holds().1)
                .then_some(setting.limits.processes + SPARE_PROCESSES),
            ..Program::default()
        };
        let mut tracks = exposure
            .map(|exposure| Tracks::new(exposure, Some(view.confinement.clone()), setting.scratch.clone()));
        if let Some(tracks) = tracks.as_mut().filter(|_| runner == Runner::Seatbelt) {
            tracks.enter_all(&setting.changeable(Some(view)))?;
        }
        let start = || {
            let sandbox = self.confined(&setting.machine, runner, confinement, Tenure::Once)?;
            let ((input, to_input), (from_output, output)) = (io::pipe()?, io::pipe()?);
            let talk = Some([input.into(), output.into()]);
            let running =
                Running::start(sandbox, &program, None, Placeholders::default(), (None, tracks), talk)?;
            Ok((running, [to_input.into(), from_output.into()]))
        };
        start().map_err(|cause: io::Error| unavailable(cause))
    }

    /// Carries a file operation out, in the sandbox that a command would get. It blocks.
    pub fn access_file(
        &self,
        permit: Permit<FileAccess>,
        stream: &mut Option<FileStream>,
    ) -> Result<FileState, Refusal> {
        let FileAccess { setting, view, path, operation, .. } = permit.into_action();
        let writes = operation.writes();
        let mut placeholders = Placeholders::default();
        let mut task = FileTask { path, operation, scratch_is_full: false };
        let sandbox = match view {
            None => self.unconfined(&setting.machine),
            Some(view) => {
                let mut tenure = tenure(&view);
                let (runner, mut confinement) = self.prepare(&setting, view, &[])?;
                // A file is replaced by way of its folder. Only the clerk gets that, and only for this one file.
                if writes && confinement.zones.contains_key(&task.path) && !task.path.is_dir() {
                    let folder =
                        task.path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(&task.path);
                    confinement.show(folder, Openness::Guarded);
                    confinement.zones.retain(|_, zone| zone.openness != Openness::Hidden);
                    tenure = Tenure::Once;
                }
                let as_command = format!("> {}", task.path.display());
                placeholders = Placeholders::make(
                    &confinement,
                    &setting.session.root,
                    &as_command,
                    tenure == Tenure::Once,
                )
                .map_err(cannot_make)?;
                if writes && confinement.openness(&task.path) == Some(Openness::Free) {
                    task.scratch_is_full = self.quota.scratch_is_full(&setting.limits);
                }
                let kept = (!writes).then(|| self.kept_for(&confinement, &task.path)).flatten();
                task.path = named(runner, &confinement, &task.path);
                kept.map_or_else(|| self.confined(&setting.machine, runner, confinement, tenure), Ok)
            }
        };
        let report = sandbox.and_then(|sandbox| sandbox.file(&task, stream));
        drop(placeholders);
        match report {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(too_slow()),
            report => report.map_err(unavailable)?.map_err(unavailable)?,
        }
    }

    /// Refuses limits that no runner could keep, and makes the employee's own folders.
    fn prepare(
        &self,
        setting: &Setting,
        view: View,
        state: &[PathBuf],
    ) -> Result<(Runner, Confinement), Refusal> {
        let mut confinement = view.confinement;
        let is_kernel = |path: &Path| {
            ["/proc", "/dev"].iter().any(|tree| path.starts_with(tree))
                || Path::new(SETTINGS).parent().is_some_and(|own| own.starts_with(path))
        };
        let is_hidden = |path: &&PathBuf| setting.hidden.iter().any(|hidden| path.starts_with(hidden));
        let is_refused =
            |path: &&PathBuf| is_kernel(path) || path.starts_with("/sys") && confinement.admits(path);
        if let Some(path) = confinement.zones.keys().find(is_refused).or(state.iter().find(is_hidden)) {
            let path = path.display();
            return Err(unavailable(format!(
                "{path} is hidden or holds the kernel's files, and cannot be writable or shown. Name the folders that are needed"
            )));
        }
        let runner = chosen().map_err(unavailable)?;
        self.quota.group.set(setting.limits.of_processes());
        let (scratch, are_moved) = (&self.quota.scratch, runner == Runner::Bubblewrap);
        let settings =
            scratch.furnish(&setting.machine, &hidden_from_git(setting), are_moved).map_err(unavailable)?;
        confinement.zones.entry(SETTINGS.into()).and_modify(|zone| zone.source = Some(settings));
        Ok((runner, confinement))
    }
}

fn tenure(view: &View) -> Tenure {
    if view.is_for_once { Tenure::Once } else { Tenure::Kept }
}

/// Only bubblewrap can give a folder another name than its own.
fn named(runner: Runner, confinement: &Confinement, path: &Path) -> PathBuf {
    if runner == Runner::Bubblewrap { path.to_owned() } else { confinement.outside(path) }
}

fn cannot_make(cause: io::Error) -> Refusal {
    Refusal::new(Code::InvalidPath, format!("{cause}."))
}

/// What `hide` lists, and the files that it stands for as git names them: a link's target, or one in a subfolder.
fn hidden_from_git(setting: &Setting) -> Vec<String> {
    let (root, mut names) = (&setting.session.root, setting.config.hide.clone());
    if !names.is_empty() {
        let top = repository(root, &setting.roots).map_or_else(|| root.clone(), |it| it.work_tree);
        let inside = setting.hidden.iter().filter_map(|path| path.strip_prefix(&top).ok()?.to_str());
        names.extend(
            inside.filter(|name| !name.is_empty() && !name.contains(['*', '?', '['])).map(str::to_owned),
        );
    }
    names
}
