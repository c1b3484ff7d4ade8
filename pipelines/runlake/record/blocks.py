"""What can be a `with` block can be an `async with` block."""

from abc import ABC, abstractmethod
from types import TracebackType
from typing import Self


class Block(ABC):
    @abstractmethod
    def end(self, error: BaseException | None = None) -> None:
        """Do what leaving the block does, with the exception that left it."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.end(error)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.end(error)
