"""Messages between agents: admitted, delivered, read, and then processed or given up."""

from collections.abc import Iterator
from typing import Any

from runlake.errors import RunlakeError
from runlake.record.blocks import Block
from runlake.record.journal import Journal
from runlake.record.leases import data_policy, holder, lease_shown
from runlake.record.log import copied, value_digest
from runlake.record.shapes import identifier
from runlake.record.state import LONG_LEASE

_UNPROCESSED = ("admitted", "delivered", "read")


def send(journal: Journal, attempt_id: str, to_agent: str, payload: Any, reply_to: str | None) -> str:
    with journal.step() as state:
        attempt, message_id = holder(state, attempt_id), state.new_id("message", len(state["messages"]))
        if reply_to is not None and reply_to not in state["messages"]:
            raise RunlakeError(f'There is no message "{reply_to}" to reply to. `send` returns a message\'s id.')
        address = {"toAgentId": identifier(to_agent, "an agent"), "mode": "followup" if reply_to else "send"}
        sent = address | {
            "payload": copied(payload),
            "fromAttemptId": attempt_id,
            "causationId": reply_to,
            "correlationId": reply_to and (state["messages"][reply_to]["correlationId"] or reply_to),
        }
        message = {
            **sent,
            **lease_shown(attempt, "from"),
            **state.expiry(LONG_LEASE),
            "id": message_id,
            "systemSource": None,
            "sourceAuthorityGeneration": attempt["authorityGeneration"],
            "sourceWriterId": attempt["writerId"],
            "payloadDigest": value_digest(sent, "cc.graph.message/v1"),
            "dataPolicy": data_policy(attempt),
            "status": "admitted",
            "deliveryCount": 0,
            "readAt": None,
            "processedAt": None,
        }
        with journal.event("message.admitted", {"messageId": message_id, **address}, f"message:{message_id}"):
            state.add("messages", message)
    return message_id


def dead_letter(journal: Journal, message_id: str, reason: str) -> None:
    with journal.event("message.dead_lettered", {"messageId": message_id, "reason": reason}) as state:
        if message_id not in state["messages"].having(*_UNPROCESSED):
            raise RunlakeError(f'No message "{message_id}" is waiting to be processed.')
        state.change("messages", message_id, status="dead_letter", reason=reason)


class Inbox(Block):
    """An agent's waiting messages, now read. They count as processed when the block ends; after an exception, they
    are delivered again. Iterating gives their payloads, and `messages` maps their ids to those.
    """

    def __init__(self, journal: Journal, agent: str, in_hand: set[str]) -> None:
        """`in_hand` has the messages of every open inbox, so that two threads never get the same one."""
        self._journal, self._agent, self._in_hand = journal, agent, in_hand
        with journal.step() as state:
            waiting = {} if state.is_final else state["messages"].having(*_UNPROCESSED).keys() - in_hand
            mine = [it for it in state["messages"].values() if it["id"] in waiting and it["toAgentId"] == agent]
            self.messages: dict[str, Any] = {message["id"]: copied(message["payload"]) for message in mine}
            for message in mine:
                with journal.event("message.delivered", {"messageId": message["id"]}):
                    deliveries = message["deliveryCount"] + 1
                    state.change("messages", message["id"], status="delivered", deliveryCount=deliveries)
            if mine:
                with journal.event("message.read", {"agentId": agent}):
                    for message in mine:
                        state.change("messages", message["id"], status="read", readAt=state.now)
            in_hand.update(self.messages)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.messages.values())

    def end(self, error: BaseException | None = None) -> None:
        with self._journal.step() as state:
            self._in_hand.difference_update(self.messages)
            for message in (state["messages"][message_id] for message_id in self.messages):
                if error or state.is_final or message["status"] != "read":
                    continue
                consumer = {"agentId": self._agent, "messageId": message["id"], "consumerKey": f"{self._agent}:inbox"}
                with self._journal.event("message.processed", consumer, f"message-processed:{message['id']}"):
                    state.change("messages", message["id"], status="processed", processedAt=state.now)
                    receipt = consumer | {"payloadDigest": message["payloadDigest"], "processedAt": state.now}
                    state["messageConsumers"]["\0".join(consumer.values())] = receipt
