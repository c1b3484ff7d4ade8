"""A scene for each lens of a run, at each level of detail."""

from collections import defaultdict
from typing import Any

from runlake.lake.session import Row
from runlake.render.debugger.layouts import scene
from runlake.render.debugger.tables import Document


def lens_scenes(document: Document) -> dict[str, Any]:
    """By `lens/detail`. A lens with no line has no scene."""
    if not document["lens_links"]:
        return {}
    times = {event["seq"]: event.get("timestamp") for event in document["events"]}
    began = {thing["node_id"]: times.get(thing.get("seq")) for thing in document["lens_things"]}
    links: dict[str, list[Row]] = defaultdict(list)
    for link in document["lens_links"]:
        links[f"{link['lens']}/{link['detail']}"].append(link)
    return {name: scene(_ends(drawn), drawn, began, set()) for name, drawn in links.items()}


def _ends(links: list[Row]) -> list[str]:
    return list(dict.fromkeys(link[end] for link in links for end in ("from_node_id", "to_node_id")))
