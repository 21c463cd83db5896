# pip install openai-agents
import asyncio
import os
import sys

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def main(task: str) -> None:
    server = MCPServerStdio(
        {
            "command": $COMMAND,
            "args": $ARGS,
            # Under `cedarchest run`, these lead to the gateway.
            "env": {name: os.environ[name] for name in $VARIABLES if name in os.environ},
        },
        name=$NAME,
        # The default of 5 s is too short for a command, a page or an approval.
        client_session_timeout_seconds=$TIMEOUT,
    )
    async with server:
        agent = Agent(name="agent", instructions=server.server_initialize_result.instructions, mcp_servers=[server])
        result = await Runner.run(agent, task, max_turns=100)
    print(result.final_output)


asyncio.run(main(" ".join(sys.argv[1:]) or "Save a note in a new workspace."))
