"""What labels cost. Paths vary, so that no call repeats the last."""

import itertools
import json
from typing import Callable

from harness import WORKSPACE_EMPLOYEE, Bench
from workspaces import Workspace

POLICY = """
@id("pay") @label("confidential")
permit (principal, action == Action::"read", resource) when { context.path like "payroll/*" };
@id("inside") forbid (principal, action == Action::"connect", resource) when { principal.labels.contains("confidential") };
"""


def reader(bench: Bench, policy: str, folder: str, labels: list[str]) -> Callable[[], str]:
    home = bench.home()
    home.write("policies/site.cedar", policy)
    workspace, paths = Workspace(home), [f"{folder}/note-{number}.md" for number in range(bench.count(100, 3))]
    workspace.tool("write", path=f"{folder}/first.md", content="read before the others are written")
    workspace.tool("read", path=f"{folder}/first.md")
    for path in paths:
        workspace.tool("write", path=path, content=workspace.fresh_note())
    if json.loads(workspace.tool("list"))["workspaces"][0]["files"][-1]["labels"] != labels:
        raise RuntimeError(f"the files do not carry {labels}")
    turns = itertools.cycle(paths)
    return lambda: workspace.tool("read", path=next(turns))


def read(bench: Bench) -> None:
    kinds = [("", "payroll", []), (POLICY, "payroll", ["confidential"]), (POLICY, "general", [])]
    readers = [reader(bench, *kind) for kind in kinds]
    without, labelled, unmatched = bench.interleave(bench.count(5000, 20), *readers)
    bench.compare("Read a labelled file, under a policy that labels it too", labelled, "no labels", without, 1.1)
    bench.compare("Read a file that the same policy does not match", unmatched, "no labels", without, 1.1)


def command(bench: Bench) -> None:
    def writer(policy: str) -> Callable[[], object]:
        home, names = bench.home(), itertools.count()
        home.write("policies/site.cedar", policy)
        shell = f"shell = true\nshell_config.roots = {json.dumps([str(bench.folder())])}\n"
        client = home.employee("ann", WORKSPACE_EMPLOYEE.replace("[capabilities]\n", f"[capabilities]\n{shell}"))
        return lambda: client.call("bash", command=f"echo 1 > {next(names) % 100}; echo {next(names)} > last")

    every_command = '@id("all") @label("confidential") permit (principal, action == Action::"exec", resource);'
    writers = [writer(""), writer(every_command)]
    without, labelled = bench.interleave(bench.count(300, 3), *writers)
    ratio = f"{labelled.median / without.median:.2f}×"
    bench.report("A labelled employee's command that writes two files", labelled, f"no labels: {without}", ratio, "", None)
