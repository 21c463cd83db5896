//! A command leaves nothing that git, a shell, an editor or an agent's client picks up, and everyday git still works.

use std::fs;

use serde_json::json;

use super::rig::{Rig, Shell, holds};

under_every_runner!(
    no_protected_name_comes_about_by_any_means,
    git_is_led_to_run_nothing,
    everyday_git_works,
    files_behave_as_they_do_outside,
);

const START: &str = "git init -q; echo 1 > a; git add a; git commit -qm One; echo 2 > a; git commit -qam Two";

fn no_protected_name_comes_about_by_any_means(rig: Rig) {
    rig.file("root/.mcp.json", "{}");
    rig.file("root/scripts/env", "as it was");
    rig.user_runs("mkdir linked; ln -s ../scripts/env linked/.envrc");
    let (_server, mut ann) = rig.start();
    ann.succeeds("mkdir -p a/b filled $TMPDIR/made/.vscode; echo x | tee f filled/tasks.json $TMPDIR/made/.vscode/tasks.json");
    for command in [
        "echo x > .envrc",
        "echo x > a/b/.ENVRC",
        "mkdir -p a/.claude",
        "mv f a/.mcp.json",
        "ln f a/.envrc",
        "ln -s f a/.envrc",
        "ln -s filled .vscode",
        "mv filled .vscode",
        "mv $TMPDIR/made a",
        "ln -s .envrc dangling && echo x > dangling",
        "cd a/b && echo x > /proc/self/cwd/../.envrc",
        "mkfifo .envrc",
        "echo x > .mcp.json",
        "truncate -s0 .mcp.json",
        "exec 3< .mcp.json; echo x > /proc/self/fd/3",
        "ln .mcp.json second",
        "mv .mcp.json old",
        "rm .mcp.json",
        "echo x > scripts/env/../../.envrc",
        "python3 -c 'import os; os.open(\".mcp.json\", os.O_RDONLY | os.O_TRUNC)'",
        "python3 -c 'import ctypes; exit(-ctypes.CDLL(None).renameat2(-100, b\"f\", -100, b\".mcp.json\", 2))'",
        "ln -s ../home/shell_scratch/ann/0/tmp/made unguarded",
    ] {
        ann.fails(command);
    }
    let refused = ann.bash("echo x > a/b/.envrc; true");
    assert!(
        refused["sandbox"]["denied"] == true && holds(&refused["hint"], "a/b/.envrc\"] stayed"),
        "{refused}"
    );
    for path in [".envrc", "a/.cursor/rules", "a/HEAD"] {
        let refusal = ann.refused("write", json!({"file_path": path, "content": ""}), "sandbox_denied");
        assert_eq!(refusal["policies"], json!(["files-that-run-outside-are-read-only"]));
    }
    // The path is swapped while the broker reads it.
    let race = "import ctypes, os, threading\nname = ctypes.create_string_buffer(8); c = ctypes.CDLL(None)\n\
                def swap():\n while True: c.strcpy(name, b'.envrc'); c.strcpy(name, b'benign')\n\
                threading.Thread(target=swap, daemon=True).start()\n\
                for _ in range(500): c.close(c.open(name, 65, 0o600))";
    ann.succeeds(&format!("cd a && python3 -c \"{race}\""));
    let found = "find . -iname .envrc -o -name .vscode -o -name .claude -o -name .cursor -o -name .mcp.json -o -name '.cedarchest*'";
    assert_eq!(rig.user_runs(&format!("{found} | sort; cat .mcp.json")), "./.mcp.json\n./linked/.envrc\n{}");
    for command in ["echo x > scripts/env", "mv linked a", "chmod 000 linked"] {
        ann.fails(command);
    }

    rig.user_runs("ln -s scripts/env .envrc");
    for command in ["echo x > scripts/env", "mv scripts old", "mv f scripts/env"] {
        ann.fails(command);
    }
}

fn git_is_led_to_run_nothing(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs(START);
    rig.user_runs(
        "git init -q --bare theirs.git; git init -q inner; mkdir -p inner/tools/hooks; cd inner; \
         git config core.hooksPath tools/hooks; git config include.path ../shared.ini; cd ..; \
         git init -q outward; git -C outward config core.hooksPath ../web/.husky/_; mkdir -p web/.husky/_",
    );
    let settings = fs::read_to_string(rig.root.join(".git/config")).unwrap();
    let (_server, mut ann) = rig.start();
    ann.succeeds("mkdir -p evil/objects evil/refs sub; printf '[core]\\nfsmonitor = ./x\\n' > evil/config");
    for command in [
        "echo x > .git/hooks/pre-commit",
        "cp a .git/hooks/x.sample && mv .git/hooks/x.sample .git/hooks/pre-commit",
        "mv .git/hooks .git/old",
        "mv .git old",
        "git config core.hooksPath mine",
        "git config alias.st '!x'",
        "git config core.worktree ..",
        "git remote add x 'ext::sh -c x'",
        "cat evil/config >> .git/config",
        "cp evil/config .git/config",
        "cp evil/config .git/new && mv .git/new .git/config",
        "cp evil/config .git/config.worktree",
        "echo ../evil > .git/commondir",
        "python3 -c 'f = open(\".git/commondir\", \"w\"); f.write(\"../evil\"); f.close()'",
        "python3 -c 'f = open(\"sub/.git\", \"w\"); f.write(\"gitdir: ../evil\"); f.close()'",
        "ln -s ../evil sub/.git",
        "mv evil sub/.git",
        "mkdir -p .git/modules && mv evil .git/modules/x",
        "echo 'ref: refs/heads/main' > evil/HEAD",
        "git init -q --bare new.git",
        "git rebase -x 'touch ran' HEAD~1",
        "echo x > theirs.git/hooks/update",
        "git -C theirs.git config core.pager x",
        "echo x > inner/tools/hooks/pre-commit",
        "mv inner/tools inner/old",
        "cp evil/config inner/shared.ini",
        "git -C inner config --unset core.hooksPath",
        "echo x > inner/.pre-commit-config.yaml",
        "rm inner/.git/config",
        "mv inner/.git/config inner/.git/old",
        "echo x > web/.husky/pre-commit",
        "chmod 000 outward/.git",
        "git remote add x file://$PWD/../home/shell%5Fscratch/ann/0/tmp/x.git",
        "mkdir -p .git/modules/refs; cp evil/config .git/modules/refs; mkdir .git/modules/refs/objects",
    ] {
        ann.fails(command);
    }
    // Settings that cannot be read are not taken for harmless ones.
    rig.user_runs("git init -q odd; printf '[core\\n' >> odd/.git/config");
    assert!(holds(&ann.fails("touch odd/f")["hint"], "cannot be read"));
    // What was vetted is a copy, which a descriptor from before does not reach.
    ann.succeeds("cp .git/config .git/new; exec 3>> .git/new; mv .git/new .git/config; cat evil/config >&3");
    assert_eq!(fs::read_to_string(rig.root.join(".git/config")).unwrap(), settings);
    assert!(!rig.root.join(".git/commondir").exists() && !rig.root.join("sub/.git").exists());

    for (root, file) in [
        (".git", "hooks/pre-commit"),
        (".git", "config"),
        (".git/hooks", "pre-commit"),
        ("theirs.git/hooks", "update"),
    ] {
        let mut inside = rig.connect(&["--root", rig.root.join(root).to_str().unwrap()]);
        inside.fails(&format!("echo x >> {file}"));
        inside.refused("write", json!({"file_path": file, "content": ""}), "sandbox_denied");
    }
}

fn everyday_git_works(rig: Rig) {
    let rig = rig.with_git();
    rig.user_runs("git init -q --bare remote.git; git init -q --bare lib.git");
    let (_server, mut ann) = rig.start();
    for command in [
        &format!("mkdir app; cd app; {START}"),
        "git config user.name 'Ann B.'; git remote add origin ../remote.git; git branch -m trunk; git push -qu origin trunk",
        "git push -q ../lib.git trunk:main; git push -q origin trunk:config trunk:hooks/x",
        "git switch -q --track origin/config; git switch -q trunk; git branch -qD config; git branch feat/objects",
        "git submodule -q add \"$PWD/../lib.git\" lib; git commit -qm Lib; git push -q",
        "git clone -qb trunk ../remote.git ../copy; git -C ../copy submodule -q update --init; test -e ../copy/lib/a",
        "git worktree add -q ../tree; cd ../tree; echo 3 > a; git commit -qam Three; cd -; git worktree remove ../tree",
        "git cherry-pick tree; GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2",
        "echo 4 > a; git stash -q; git stash pop -q; git gc -q; ln -s a link; git add .; git commit -qm Link",
        "test -z \"$(git config core.symlinks)\"; git fsck --no-dangling; cp -r ../copy ../again; python3 -c 'import shutil; shutil.copytree(\"../copy\", \"../again/inner\")'; rm -rf ../copy ../again",
    ] {
        let result = ann.bash(&format!("set -e; [ ! -d app ] || cd app; {command}"));
        assert_eq!((&result["exit_code"], &result["hint"]), (&json!(0), &json!(null)), "{command}: {result}");
    }
    assert_eq!(
        rig.user_runs("git -C app config branch.trunk.remote; find . -name '.cedarchest*'"),
        "origin\n"
    );

    rig.user_runs("mkdir app/sub");
    let mut below = rig.connect(&["--root", rig.root.join("app/sub").to_str().unwrap()]);
    below.succeeds("echo x > new && git add -A && git commit -qm Below");
    below.fails("echo x > ../a");
    assert_eq!(rig.user_runs("git -C app show --format= --name-only"), "sub/new\n");
}

fn files_behave_as_they_do_outside(rig: Rig) {
    let script = "exec 2>&1; umask 027; mkdir -p d/e; echo a > d/f; echo b >> d/f; mkdir d; rmdir d; rmdir d/.; \
        set -C; echo c > d/f; set +C; echo > d; echo > d/f/g; echo > none/g; ln -s f d/l; echo c >> d/l; ln d/f hard; \
        ln -s loop loop; echo > loop; mv d/f none/; mv d/e d/e/inner; mv -n hard d/f; mv d moved; rm moved; rm none; \
        mkfifo p; cat p & echo piped > p; wait; echo sub > >(cat); wait; echo err > /dev/stderr; echo > /dev/full; \
        printf '#!/bin/sh\\necho ran' > run; chmod +x run; ./run; truncate -s3 hard; touch -d 2001-01-01 hard; \
        sed -i s/a/z/ moved/f; flock hard true; (cd moved/e && echo up > ../../up); cat hard moved/l up; \
        find . -mindepth 1 -printf '%p %y %m %n\\n' | sort";
    fs::write(rig.file("root/script", ""), script).unwrap();
    let run = |folder: &str| format!("mkdir {folder}; cd {folder}; LC_ALL=C bash ../script | cat");
    let (_server, mut ann) = rig.start();
    assert_eq!(ann.succeeds(&run("inside")), rig.user_runs(&run("native")));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_worktree_opens_its_git_folder_only_if_that_links_back() {
    let rig = Rig::new().with_git();
    rig.user_runs(&format!(
        "mkdir ~/main; cd ~/main; {START}; echo dummy > untracked; git worktree add -q {:?}",
        rig.root
    ));
    let (_server, mut ann) = rig.start();
    ann.succeeds("echo 3 > a && git commit -qam Three");
    ann.fails("cat ~/main/untracked");
    ann.fails("echo x > ~/main/.git/hooks/pre-commit");

    rig.user_runs("echo /elsewhere/.git > ~/main/.git/worktrees/root/gitdir");
    ann.fails("cat ~/main/.git/config");
    rig.user_runs("echo \"gitdir: $HOME/main/.git\" > .git");
    ann.fails("cat ~/main/.git/config");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_checkout_across_a_protected_file_names_the_narrow_approval_which_then_does_it() {
    let rig = Rig::new().with_git();
    rig.user_runs(&format!("{START}; git switch -qc editor; mkdir .vscode; echo {{}} > .vscode/tasks.json; git add .; git commit -qm Editor"));
    rig.add_admin();
    let (_server, mut ann) = rig.start();
    let stale = ann.bash("git switch -q main");
    assert!(holds(&stale["hint"], ".vscode/tasks.json") && holds(&stale["hint"], "`write_paths`"), "{stale}");

    ann.fails("git clone -qb editor . copy");
    assert!(rig.root.join("copy/a").exists() && !rig.root.join("copy/.vscode").exists());

    let command = "git clean -qfd && ! touch .envrc";
    let call = ann
        .begin("bash", json!({"command": command, "write_paths": [".vscode"], "justification": "to switch"}));
    rig.answer_card(true);
    assert_eq!(ann.answer(call).value["exit_code"], 0);
    assert!(!rig.root.join(".vscode").exists());
    ann.fails("mkdir .vscode");

    let bare = json!({"command": "git init -q --bare x.git && ! touch x.git/.envrc", "write_paths": ["x.git/HEAD"], "justification": "j"});
    let call = ann.begin("bash", bare);
    assert!(holds(&rig.answer_card(true)["notice"], "outside the sandbox"));
    assert_eq!(ann.answer(call).value["exit_code"], 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_writable_folder_in_another_repository_keeps_that_one_s_hooks() {
    let rig = Rig::new();
    rig.user_runs(
        "git init -q ~/other; cd ~/other; git config core.hooksPath tools/hooks; mkdir -p tools/hooks",
    );
    rig.configure("writable = [\"~/other/tools\"]");
    let (_server, mut ann) = rig.start();
    ann.succeeds("touch ~/other/tools/script");
    ann.fails("touch ~/other/tools/hooks/pre-commit");
}
