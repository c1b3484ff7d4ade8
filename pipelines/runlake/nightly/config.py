"""Read runlake.toml strictly. Its paths are relative to its own folder."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from runlake.errors import RunlakeError, suggestion
from runlake.gates.settings import Plan, Rules, Settings, Waiver
from runlake.gates.thresholds import read_thresholds
from runlake.lake.project import MetricFile, Project

_Dollars = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Ingest(msgspec.Struct, forbid_unknown_fields=True):
    """The arguments of `runlake ingest`."""

    paths: list[str] = []
    label: dict[str, str | int] = {}
    labels: str | None = None
    map: dict[str, str] = {}
    label_from: list[str] = []
    include_content: bool = False


class Execution(msgspec.Struct, forbid_unknown_fields=True):
    """The `[run]` table: what to execute for each case, seed and mode. From `teammates` on, flags of `runlake run`."""

    command: str | list[str] | None = None
    tasks: str | None = None
    state_dir: str = ".runlake/trials"
    parallel: Annotated[int, msgspec.Meta(ge=1)] = 2
    retry_safe: bool = True  # whether a command may start again if nightly itself was cut off
    # Not inherited from `Options`: every command may read this file, and analysis never imports `record`.
    teammates: int = 2
    worktree: bool = False
    timeout: float | None = None
    max_tasks: int | None = None
    max_tokens: int | None = None
    max_usd: float | None = None
    max_wall: float | None = None

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.tasks):
            raise ValueError("[run] takes either a command or a file of tasks")


class Validate(msgspec.Struct, forbid_unknown_fields=True):
    expectations: list[str] = []  # suite files, checked besides the built-in suite
    warn_only: list[str] = []  # the names of expectations that are not to block


class Outputs(msgspec.Struct, forbid_unknown_fields=True):
    json: str = "out/gate.json"
    junit: str = "out/junit.xml"
    markdown: str = "out/summary.md"
    html: str = "out/report.html"


class Price(msgspec.Struct, forbid_unknown_fields=True):
    """US dollars per million tokens, in the order of `internal.prices`."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None
    cache_write: _Dollars | None = None


class OwnMetrics(msgspec.Struct, forbid_unknown_fields=True):
    file: str
    worse: dict[str, Literal["higher", "lower"]]

    def __post_init__(self) -> None:
        if not self.worse or not all(re.fullmatch("[a-z][a-z0-9_]*", column) for column in self.worse):
            raise ValueError("worse must name each of the file's columns, in lower-case letters, digits and _")


class Config(msgspec.Struct, forbid_unknown_fields=True):
    lake: str = "lake"
    suite: str | None = None
    run: Execution | None = None
    ingest: Ingest = msgspec.field(default_factory=Ingest)
    plan: Plan = msgspec.field(default_factory=Plan)
    gate: Rules = msgspec.field(default_factory=Rules)
    thresholds: dict[str, Any] = {}
    prices: dict[str, Price] = {}
    metrics: list[OwnMetrics] = []
    waivers: list[Waiver] = []
    validate: Validate = msgspec.field(default_factory=Validate)
    outputs: Outputs = msgspec.field(default_factory=Outputs)

    def settings(self, **given: Any) -> Settings:
        """The file's gate, overridden by whatever is given and is not None. Thresholds are overridden one by one."""
        given = {name: value for name, value in given.items() if value is not None}
        own = msgspec.structs.asdict(self.gate) | {"suite": self.suite, "plan": self.plan, "waivers": self.waivers}
        plan = msgspec.structs.asdict(self.plan) | {
            name: given.pop(name) for name in ("cases", "seeds") if name in given
        }
        thresholds = read_thresholds(self.thresholds) | read_thresholds(given.pop("thresholds", {}))
        merged: dict[str, Any] = own | given | {"plan": Plan(**plan), "thresholds": thresholds}
        return Settings(**merged)


def read_project(config: Config, folder: Path) -> Project:
    """The prices, and the text of each metric file."""
    prices = [(model, it.input, it.output, it.cached_input, it.cache_write) for model, it in config.prices.items()]
    texts = [(folder / it.file).read_text(encoding="utf-8-sig", errors="replace") for it in config.metrics]
    files = [MetricFile(it.file, text, it.worse) for it, text in zip(config.metrics, texts, strict=True)]
    return Project(tuple(prices), tuple(files))


def read_config(file: Path) -> Config:
    try:
        written = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        _check_prices(written.get("prices"))
        config = msgspec.convert(written, Config)
        read_thresholds(config.thresholds)
    except FileNotFoundError:
        raise RunlakeError(f"There is no file {file}. docs/nightly.md shows what goes in it.") from None
    except UnicodeDecodeError:
        raise RunlakeError(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise RunlakeError(
            f"{file} is not valid TOML: {error}. In 'single quotes', backslashes stay as typed."
        ) from None
    except msgspec.ValidationError as error:
        raise RunlakeError(f"{file}: {_explained(str(error))}") from None
    except RunlakeError as error:
        raise RunlakeError(f"{file}: {error}") from None
    _resolve_paths(config, file.parent)
    return config


def _check_prices(prices: object) -> None:
    """One by one, so that the message can name the model."""
    for model, price in prices.items() if isinstance(prices, dict) else ():
        try:
            msgspec.convert(price, Price)
        except msgspec.ValidationError as error:
            raise RunlakeError(
                f'the price of "{model}" in [prices]: {str(error).replace("`$.", "`")}. Quote the name, and give '
                'dollars per million tokens, as in: "gpt-4.1*" = { input = 2, output = 8, cached_input = 0.5 }'
            ) from None


def _explained(message: str) -> str:
    unknown = re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(\w+))?", message)
    if not unknown:
        return message.replace("`$.", "`") + ". See docs/nightly.md."
    key, table = unknown.groups()
    tables: dict[str | None, type[msgspec.Struct]] = {
        None: Config, "ingest": Ingest, "plan": Plan, "gate": Rules, "waivers": Waiver, "validate": Validate,
        "outputs": Outputs, "metrics": OwnMetrics, "run": Execution,
    }  # fmt: skip
    homes = [
        f"in [{name}]" if name else "above the first table"
        for name, it in tables.items()
        if key in it.__struct_fields__
    ]
    known = tables[table].__struct_fields__
    hint = f" It belongs {homes[0]}." if homes else suggestion(key, known) or f" The keys there: {', '.join(known)}."
    return f'unknown key "{key}"{f" in [{table}]" if table else ""}.{hint}'


def _resolve_paths(config: Config, folder: Path) -> None:
    def resolved(path: str) -> str:
        return path if "://" in path else str(folder / Path(path).expanduser())

    config.lake = resolved(config.lake)
    config.ingest.paths = [resolved(path) for path in config.ingest.paths]
    config.ingest.labels = config.ingest.labels and resolved(config.ingest.labels)
    config.validate.expectations = [resolved(path) for path in config.validate.expectations]
    if config.run:
        config.run.state_dir = str(folder / Path(config.run.state_dir).expanduser())
        config.run.tasks = config.run.tasks and resolved(config.run.tasks)
    config.outputs = Outputs(*map(resolved, msgspec.structs.astuple(config.outputs)))
