"""What an attempt can record while it runs: usage, artifacts, messages and effects."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from runlake.canonical import digest
from runlake.errors import RunlakeError
from runlake.record.graph import identifier
from runlake.record.journal import Journal
from runlake.record.log import canonical_json
from runlake.record.state import Entity, value_digest


class Attempt:
    """What a try of a node does while it runs."""

    def __init__(self, journal: Journal, entity: Entity) -> None:
        self._journal, self.entity = journal, entity
        self.usage: dict[str, float] = {}
        self.error: str | None = None
        self.output_digest = value_digest(None)
        self.artifact_ids: list[str] = []

    def use(self, *, tokens: int | None = None, cost_usd: float | None = None, turns: int | None = None) -> None:
        """Add to the attempt's usage. What is never given stays unrecorded."""
        for field, amount in ("tokens", tokens), ("costUsd", cost_usd), ("turns", turns):
            if amount is not None:
                if not 0 <= amount < float("inf"):
                    raise RunlakeError(f"Usage must be a number from 0 up, but {field} is {amount}.")
                self.usage[field] = self.usage.get(field, 0) + amount

    def output(self, value: Any) -> None:
        """Record the digest of the attempt's result as its evidence. The result itself is not stored."""
        self.output_digest = value_digest(value)

    def fail(self, error: str) -> None:
        """End as a failure. The text is kept in the lake and shown by `inspect`."""
        self.error = error or "failed"

    def artifact(self, artifact_id: str, data: bytes, *, consumers: Sequence[str] = ()) -> None:
        """Record the digest of something that the attempt made."""
        journal, attempt = self._journal, self.entity
        with self._event("artifact.recorded", {"artifactId": identifier(artifact_id, "an artifact")}):
            if artifact_id in journal.state["artifacts"]:
                raise RunlakeError(
                    f'The run already has an artifact "{artifact_id}", and they never change. Rename it.'
                )
            journal.state["artifacts"][artifact_id] = {
                "id": artifact_id,
                "digest": digest(data),
                "producerNodeId": attempt["nodeId"],
                "producerAttemptId": attempt["id"],
                "producerLeaseId": attempt["leaseId"],
                "producerFence": attempt["fence"],
                "schema": None,
                "commit": None,
                "validationEvidence": [],
                "consumerNodeIds": list(consumers),
                "dataPolicy": self._data_policy(),
                "createdAt": journal.time,
            }
            self.artifact_ids.append(artifact_id)

    def send(self, to_agent: str, payload: Any) -> None:
        """Send a message. The run cannot end until `Recorder.receive` has processed it."""
        journal, attempt = self._journal, self.entity
        sent = {
            "toAgentId": identifier(to_agent, "an agent"),
            "mode": "send",
            "payload": json.loads(canonical_json(payload)),  # a copy, which the caller cannot change afterwards
            "fromAttemptId": attempt["id"],
            "causationId": None,
            "correlationId": None,
        }
        with journal.lock:
            message_id = journal.new_id("message", len(journal.state["messages"]))
            with self._event("message.admitted", {"messageId": message_id, "toAgentId": to_agent, "mode": "send"}):
                journal.state["messages"][message_id] = {
                    **sent,
                    **journal.times(expires=True),
                    "id": message_id,
                    "runId": journal.run_id,
                    "fromLeaseId": attempt["leaseId"],
                    "fromFence": attempt["fence"],
                    "systemSource": None,
                    "payloadDigest": value_digest(sent, "cc.graph.message/v1"),
                    "dataPolicy": self._data_policy(),
                    "status": "admitted",
                    "deliveryCount": 0,
                    "readAt": None,
                    "processedAt": None,
                }

    @contextmanager
    def effect(self, idempotency_key: str, operation: Any = None) -> Iterator["Effect"]:
        """Something done to the outside world. Its identity is on disk before the block runs.

        It is committed when the block ends, unless `fail` is called. After an exception nobody knows whether it
        happened, so it is `unknown` and the run waits for reconciliation.
        """
        journal, attempt, effects = self._journal, self.entity, self._journal.state["effects"]
        with journal.lock:
            if any(it["idempotencyKey"] == idempotency_key and it["status"] != "failed" for it in effects.values()):
                raise RunlakeError(
                    f'The effect "{idempotency_key}" may have happened already. It must not be repeated.'
                )
            effect_id = journal.new_id("effect", len(effects))
            with self._event("effect.started", {"effectId": effect_id}):
                effects[effect_id] = {
                    **{name: attempt[name] for name in ("runId", "nodeId", "iterationPath", "leaseId", "fence")},
                    **journal.times(),
                    "id": effect_id,
                    "attemptId": attempt["id"],
                    "idempotencyKey": idempotency_key,
                    "baseIdempotencyKey": idempotency_key,
                    "operationDigest": value_digest(operation),
                    "status": "started",
                    "receipt": None,
                    "compensationEffectId": None,
                }
        effect, outcome = Effect(), "unknown"
        try:
            yield effect
            outcome = "committed"
        finally:
            outcome = "failed" if effect.failed else outcome
            with journal.event("effect.settled", {"effectId": effect_id, "outcome": outcome}):
                receipt = {"receiptDigest": effect.receipt_digest, "recordedAt": journal.time}
                effects[effect_id].update(
                    status=outcome, receipt=receipt if outcome == "committed" else None, updatedAt=journal.time
                )

    @contextmanager
    def _event(self, event_type: str, details: Entity) -> Iterator[None]:
        with self._journal.event(event_type, details | {"attemptId": self.entity["id"]}):
            if self.entity["status"] != "active":
                raise RunlakeError("This attempt has ended. Record its work inside its `with` block.")
            yield

    def _data_policy(self) -> Entity:
        origin = f"agent:{self.entity['agentId']}"
        return {"origin": origin, "trust": "unknown", "sensitivity": "internal", "allowedSinks": ["agent:*"]}


class Effect:
    """How an effect turned out."""

    def __init__(self) -> None:
        self.receipt_digest = value_digest(None)
        self.failed = False

    def receipt(self, proof: Any) -> None:
        """Record the digest of the outside world's answer."""
        self.receipt_digest = value_digest(proof)

    def fail(self) -> None:
        """It certainly did not happen, so it may be tried again."""
        self.failed = True
