"""A `bash` call of `true`, MCP round trip included, against bare bubblewrap and against Codex's sandbox."""

import os
import pathlib
import shutil
import subprocess
import sys

CODEX = "openai-codex-cli-bin==0.169.0"


def codex():
    if found := shutil.which("codex"):
        return found
    environment = pathlib.Path(__file__).resolve().parents[2] / "target" / "codex"
    pattern = "lib/*/site-packages/codex_cli_bin/bin/codex"
    if not any(environment.glob(pattern)):
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", CODEX], check=True)
    return next(environment.glob(pattern))


def measure(bench):
    root = bench.folder()
    client = bench.home().employee("ann", f'[capabilities]\nshell = true\nshell_config.roots = ["{root}"]\n')

    def ours():
        result = client.call("bash", command="true")
        if (result["exit_code"], result["sandbox"]["runner"]) != (0, "bubblewrap"):
            raise RuntimeError(f"not run under bubblewrap: {result}")

    def peer(*command, **variables):
        command, variables = [*command, "bash", "--norc", "-c", "true"], {**os.environ, **variables}
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return lambda: subprocess.run(command, cwd=root, env=variables, check=True, **quiet)

    usual = "--ro-bind / / --dev /dev --proc /proc --unshare-user --unshare-pid --die-with-parent".split()
    contenders = [ours, peer(shutil.which("bwrap"), *usual, "--bind", root, root)]
    # A quick run only checks the benchmark, which is not worth the download.
    if not bench.options.quick:
        mode = 'sandbox_mode="workspace-write"'
        contenders.append(peer(codex(), "sandbox", "-c", mode, "--", CODEX_HOME=str(bench.folder())))
    timing, *peers = bench.interleave(bench.count(150, 3), *contenders)
    for (name, at_most), other in zip([("bare bwrap", 1.5), ("codex sandbox", 0.2)], peers):
        bench.compare("`bash` call of `true`", timing, name, other, at_most)
