"""A LangGraph chat that trims its history, and knows nothing of ctxchat. Each argument is a message."""

import sys

from langchain_core.messages import SystemMessage, trim_messages
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

model = ChatOpenAI(model="any", streaming=True, stream_usage=True, max_tokens=12, temperature=0)


def reply(state):
    recent = trim_messages(state["messages"], token_counter=len, max_tokens=3, start_on="human")
    return {"messages": [model.invoke([SystemMessage("You plan trips."), *recent])]}


graph = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile(InMemorySaver())
for text in sys.argv[1:]:
    print(graph.invoke({"messages": [text]}, {"configurable": {"thread_id": "1"}})["messages"][-1].content)
