import asyncio
import json
import os
import sys
from uuid import uuid4

import grpc
import httpx
from a2a.client import A2ACardResolver, AuthInterceptor, ClientConfig, ClientFactory, CredentialService
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Part,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
)
from a2a.utils.errors import TaskNotCancelableError
from google.protobuf.json_format import MessageToDict


class ApiKey(CredentialService):
    """The SDK learns from the card how to send it."""

    async def get_credentials(self, security_scheme_name, context):
        return os.environ["API_KEY"]


def report(step, value):
    print(json.dumps({"step": step, "value": value}, default=MessageToDict), flush=True)


def request(text, **ids):
    message = Message(message_id=str(uuid4()), role=Role.ROLE_USER, parts=[Part(text=text)], **ids)
    return SendMessageRequest(message=message)


async def discover(url):
    async with httpx.AsyncClient(timeout=None) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
    report("card", card)
    return card


def connect(card, transport, streaming):
    config = ClientConfig(
        streaming=streaming,
        supported_protocol_bindings=[transport],
        # The default of five seconds is too short for a busy machine. The test has its own limit.
        httpx_client=httpx.AsyncClient(timeout=None),
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    return ClientFactory(config).create(card, [AuthInterceptor(ApiKey())])


async def ask(client, **ids):
    [reply] = [reply async for reply in client.send_message(request("ask", **ids))]
    return reply.task


async def converse(blocking_a, a, b):
    asked = await ask(blocking_a)
    report("asked", asked)

    # The snapshot says that B is subscribed, so the task may go on.
    subscription = b.subscribe(SubscribeToTaskRequest(id=asked.id))
    report("watched", await anext(subscription))
    async for event in a.send_message(request("words x y z", task_id=asked.id, context_id=asked.context_id)):
        report("sent", event)
    async for event in subscription:
        report("watched", event)
    report("got", await b.get_task(GetTaskRequest(id=asked.id)))

    other = await ask(blocking_a, context_id=asked.context_id)
    report("other", other)
    report("canceled", await b.cancel_task(CancelTaskRequest(id=other.id)))
    try:
        await b.cancel_task(CancelTaskRequest(id=asked.id))
    except TaskNotCancelableError:
        report("refused", "TaskNotCancelable")

    token = ""
    for node in (b, a):
        page = await node.list_tasks(ListTasksRequest(context_id=asked.context_id, page_size=1, page_token=token))
        report("page", page)
        token = page.next_page_token


async def main(transport, url_of_a, url_of_b):
    card_of_a = await discover(url_of_a)
    card_of_b = await discover(url_of_b)
    async with (
        connect(card_of_a, transport, streaming=False) as blocking_a,
        connect(card_of_a, transport, streaming=True) as a,
        connect(card_of_b, transport, streaming=True) as b,
    ):
        await converse(blocking_a, a, b)


asyncio.run(main(*sys.argv[1:]))
