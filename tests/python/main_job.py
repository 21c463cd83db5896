"""The main job, done by the official Python MCP client: notes outlive a killed gateway, and stay private.

Usage: main_job.py BINARY HOME stdio|http auto|legacy
"""

import asyncio
import contextlib
import json
import subprocess
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

BINARY, HOME, TRANSPORT, MODE = sys.argv[1:]
NOTES = {"notes/plan.md": 'Monday\r\n- "ship" it\n', "筆記/會議（一）.md": "\ufeff今天決定：先做工作區。🙂"}


def cedarchest(*arguments):
    return [BINARY, "--home", HOME, *arguments]


@contextlib.contextmanager
def gateway():
    """Runs `up`, and ends it with SIGKILL."""
    command = cedarchest("up", "--runtime", "none", "--listen", "127.0.0.1:0")
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield next(line for line in process.stdout if line.startswith("listening on ")).split()[-1]
        finally:
            process.kill()


@contextlib.asynccontextmanager
async def connect(url, employee):
    if TRANSPORT == "stdio":
        command, *arguments = cedarchest("mcp", "--agent", employee)
        async with Client(StdioServerParameters(command=command, args=arguments), mode=MODE) as client:
            yield client
    else:
        token = subprocess.check_output(cedarchest("agent", "token", employee), text=True).strip()
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=90, trust_env=False) as http:
            async with Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=MODE) as client:
                yield client


async def call(client, tool, refused=None, **arguments):
    result = await client.call_tool(f"computer_{tool}", arguments)
    value = json.loads(result.content[0].text)
    assert (value["code"] if result.is_error else None) == refused, (tool, value)
    return value


async def main():
    with gateway() as url:
        async with connect(url, "assistant") as assistant:
            assert "computer_session_start" in assistant.instructions
            assert "computer_workspace_write" in [tool.name for tool in (await assistant.list_tools()).tools]
            workspace = (await call(assistant, "session_start", workspace="new"))["workspace_id"]
            for path, content in NOTES.items():
                await call(assistant, "workspace_write", workspace_id=workspace, path=path, content=content)

    subprocess.run(cedarchest("agent", "add", "bob", "--workspaces"), check=True, stdout=subprocess.DEVNULL)
    with gateway() as url:
        async with connect(url, "assistant") as assistant, connect(url, "bob") as bob:
            [listed] = (await call(assistant, "workspace_list"))["workspaces"]
            assert (listed["workspace_id"], listed["data_revision"]) == (workspace, len(NOTES))
            assert {file["path"] for file in listed["files"]} == set(NOTES)

            assert (await call(bob, "workspace_list"))["workspaces"] == []
            await call(bob, "session_start", "not_found", workspace=workspace)
            await call(bob, "session_start", workspace="new")
            await call(bob, "workspace_read", "not_found", workspace_id=workspace, path="notes/plan.md")
            await call(bob, "workspace_write", "not_found", workspace_id=workspace, path="notes/plan.md", content="")

            await call(assistant, "session_start", workspace=workspace)
            for path, content in NOTES.items():
                fenced = (await call(assistant, "workspace_read", workspace_id=workspace, path=path))["content"]
                assert fenced.split("\n", 1)[1].rsplit("\n", 1)[0] == content, fenced
    print("the notes survived")


asyncio.run(main())
