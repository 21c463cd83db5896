# pip install 'pydantic-ai-slim[mcp,openai]'
import asyncio
import os
import sys

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset


async def main(task: str) -> None:
    transport = StdioTransport(
        command=$COMMAND,
        args=$ARGS,
        # Under `cedarchest run`, these lead to the gateway.
        env={name: os.environ[name] for name in $VARIABLES if name in os.environ},
        keep_alive=False,
    )
    tools = MCPToolset(
        transport,
        id=$NAME,
        include_instructions=True,
        # A refusal is for the model to read. By default it counts as a retry, and the second ends the run.
        tool_error_behavior="failed",
        init_timeout=30,
        read_timeout=$TIMEOUT,
    )
    result = await Agent("openai:gpt-5", toolsets=[tools]).run(task)
    print(result.output)


asyncio.run(main(" ".join(sys.argv[1:]) or "Save a note in a new workspace."))
