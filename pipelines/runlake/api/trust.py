"""The calls about signatures: on our own verdicts, and on skills. None needs a lake."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from runlake.api.base import PathLike

if TYPE_CHECKING:
    from runlake.gates.model import Gate
    from runlake.sources.skills import Skill


class Trust:
    @staticmethod
    def sign(gate: "Gate", key: PathLike) -> bytes:
        """A DSSE attestation of a gate, by an Ed25519 private key."""
        from runlake.render.attestation import attestation

        return attestation(gate, Path(key))

    @staticmethod
    def verify_gate(file: PathLike, *, pub_key: PathLike) -> "Gate":
        """The gate in an attestation, if this key signed it."""
        from runlake.render.attestation import verified_gate

        return verified_gate(Path(file), Path(pub_key))

    @staticmethod
    def skills(*folders: PathLike, trust: Sequence[PathLike] = ()) -> "list[Skill]":
        """The skills in these folders, lowest priority first. `trust` has public keys' files or fingerprints."""
        from runlake.sources.skills import read_skills

        return read_skills([Path(folder) for folder in folders], [os.fspath(key) for key in trust])
