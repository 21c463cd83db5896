# pip install langchain langchain-mcp-adapters langchain-openai
import asyncio
import os
import sys

from langchain.agents import create_agent
from langchain_mcp_adapters.sessions import create_session
from langchain_mcp_adapters.tools import load_mcp_tools
from langchain_openai import ChatOpenAI


async def main(task: str) -> None:
    connection = {
        "transport": "stdio",
        "command": $COMMAND,
        "args": $ARGS,
        # Under `cedarchest run`, these lead to the gateway.
        "env": {name: os.environ[name] for name in $VARIABLES if name in os.environ},
    }
    # One session for the whole task: `get_tools()` would connect anew for each call.
    async with create_session(connection) as session:
        server = await session.initialize()
        model = ChatOpenAI(model="gpt-5", use_responses_api=True)
        agent = create_agent(model, await load_mcp_tools(session), system_prompt=server.instructions)
        result = await agent.ainvoke({"messages": [{"role": "user", "content": task}]})
    print(result["messages"][-1].text)


asyncio.run(main(" ".join(sys.argv[1:]) or "Save a note in a new workspace."))
