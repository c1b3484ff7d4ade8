"""Where a scene's nodes go, in each of the four layouts. The page scales these places to its boxes and window."""

import heapq
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import fast_sugiyama
import rustworkx

from runlake.render.debugger.tables import Document

Edges = list[tuple[int, int]]
Places = list[tuple[float, float]]

_MOST_NODES_TO_REFINE = 400  # beyond it, minimising edge lengths and crossings takes seconds
_MOST_BENDS = 20_000
_FORCE_PAIRS = 4_000_000  # each round of the force layout visits every pair of nodes
_BOXES_PER_NODE = 0.5  # the width of the timeline layout
_LONGEST_PAUSE = 1.25  # in boxes


def scenes(document: Document) -> dict[str, Any]:
    """The scene of all nodes and, if the source marks some, that of the key ones."""
    began = {node["node_id"]: node.get("started_at") for node in document["nodes"]}
    members = {"all": list(began)}
    began |= {batch["batch_id"]: batch.get("started_at") for batch in document["edit_batches"]}
    key_ids = list(dict.fromkeys(node.get("batch_id", node["node_id"]) for node in document["key_nodes"]))
    if key_ids and key_ids != members["all"]:
        members["key"] = key_ids
    heads = _chapter_heads(document["nodes"])
    return {
        name: scene(ids, [link for link in document["links"] if link["scene"] == name], began, heads)
        for name, ids in members.items()
    }


def _chapter_heads(nodes: list[dict[str, Any]]) -> set[str]:
    """The containers just below the top, such as turns, if there are several. Each heads a column of its own."""
    tops = {node["node_id"] for node in nodes if "parent_node_id" not in node}
    heads = {node["node_id"] for node in nodes if node["members"] and node.get("parent_node_id") in tops}
    return heads | tops if len(heads) > 1 and len(tops) == 1 else set()


def scene(ids: list[str], links: list[dict[str, Any]], began: dict[str, Any], heads: set[str]) -> dict[str, Any]:
    """The places of these nodes in each layout."""
    index = {node_id: place for place, node_id in enumerate(ids)}
    flows = (link for link in links if link.get("kind") not in ("loop", "waits_for"))
    ends = ((index.get(link["from_node_id"]), index.get(link["to_node_id"])) for link in flows)
    edges = sorted({(a, b) for a, b in ends if a is not None and b is not None and a != b})
    times = [datetime.fromisoformat(start).timestamp() if start else None for start in map(began.get, ids)]
    order = _flow_order(edges, times)
    rank = {node: place for place, node in enumerate(order)}
    forward = sorted({(a, b) if rank[a] < rank[b] else (b, a) for a, b in edges})
    firsts = {index[head] for head in heads & index.keys()}
    layered, bends = _layered(order, [(a, b) for a, b in forward if b not in firsts], firsts)
    return {
        "node_ids": ids,
        "snake": order,
        "layered": _rounded(layered),
        "bends": [[a, b, _rounded(points)] for (a, b), points in bends.items()],
        "timeline": _rounded(_along_time(order, times)),
        "force": _rounded(_by_force(layered, forward)),
    }


def _flow_order(edges: Edges, times: Sequence[float | None]) -> list[int]:
    """Each node after those that lead to it, and otherwise by its start. A cycle's nodes stay together."""
    by_start = sorted(range(len(times)), key=lambda node: (times[node] is None, times[node] or 0))
    turn = {node: place for place, node in enumerate(by_start)}
    graph: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    graph.add_nodes_from(range(len(times)))
    graph.add_edges_from_no_data(edges)
    knots: Any = rustworkx.condensation(graph)
    ordered = rustworkx.lexicographical_topological_sort(
        knots, key=lambda knot: f"{min(map(turn.__getitem__, knot)):09}"
    )
    return [node for knot in ordered for node in sorted(knot, key=turn.__getitem__)]


def _layered(order: list[int], edges: Edges, firsts: set[int]) -> tuple[Places, dict[tuple[int, int], Places]]:
    """Each node's layer and place across it, by Sugiyama's method, and the bends of edges that cross layers."""
    depth = dict.fromkeys(order, 0)
    rank = {node: place for place, node in enumerate(order)}
    for a, b in sorted(edges, key=lambda edge: rank[edge[0]]):
        depth[b] = max(depth[b], depth[a] + 1)
    refine = len(order) <= _MOST_NODES_TO_REFINE and len(edges) <= 3 * _MOST_NODES_TO_REFINE
    if sum(depth[b] - depth[a] - 1 for a, b in edges) > _MOST_BENDS:
        edges = [(a, b) for a, b in edges if depth[b] == depth[a] + 1]  # these alone give the same layers
    components = fast_sugiyama.from_edges(
        edges,
        vertex_spacing=100,
        dummy_size=0.1,
        ranking_type="minimize" if refine else "up",
        transpose=refine,
        check_layout=False,
    )
    real = {node for edge in edges for node in edge}
    components += [([(node, (0, 0))], 0, 0, []) for node in firsts - real]
    real |= firsts
    places: dict[int, tuple[float, float]] = {}
    bends: dict[tuple[int, int], Places] = {}
    offset = 0.0
    for positions, _, _, segments in sorted(components, key=lambda part: min(int(node) for node, _ in part[0])):
        top, left = max(y for _, (_, y) in positions), min(x for _, (x, _) in positions)
        placed = {int(node): ((top - y) / 100, offset + (x - left) / 100) for node, (x, y) in positions}
        places |= {node: place for node, place in placed.items() if node in real}
        bends |= _bends([(int(a), int(b)) for a, b in segments or []], placed, real)
        offset = max(across for _, across in placed.values()) + 1
    alone = [node for node in order if node not in places]
    columns = max(round(len(alone) ** 0.5 / 2), 1)
    places |= {node: (number % columns, offset + number // columns) for number, node in enumerate(alone)}
    return [places[node] for node in range(len(order))], bends


def _bends(segments: Edges, placed: dict[int, tuple[float, float]], real: set[int]) -> dict[tuple[int, int], Places]:
    following = {a: b for a, b in segments if a not in real}
    found = {}
    for start, node in segments:
        if start in real and node not in real:
            points = []
            while node in following:
                points.append(placed[node])
                node = following.pop(node)
            found[start, node] = points
    return found


def _along_time(order: list[int], times: Sequence[float | None]) -> Places:
    """By start, with long pauses shortened, each in the first lane that is free. Nodes that never began come last."""
    known = [time for time in times if time is not None]
    boxes_per_second = _BOXES_PER_NODE * len(order) / ((max(known) - min(known)) or 1) if known else 0
    places: dict[int, tuple[float, float]] = {}
    busy: list[tuple[float, int]] = []
    free: list[int] = []
    x, previous = 0.0, min(known, default=None)
    for node in sorted(order, key=lambda node: (times[node] is None, times[node] or 0)):
        time = times[node]
        if time is not None and previous is not None:
            x += min((time - previous) * boxes_per_second, _LONGEST_PAUSE)
        elif previous is not None:
            x += _LONGEST_PAUSE
        previous = time
        while busy and busy[0][0] <= x:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lane = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (x + 1, lane))
        places[node] = x, lane
    return [places[node] for node in range(len(order))]


def _by_force(start: Places, edges: Edges) -> Places:
    """Fruchterman and Reingold's method from the layered places, then each node to the nearest free cell of a grid."""
    count = len(start)
    if count < 2:
        return start
    graph: rustworkx.PyGraph[int, None] = rustworkx.PyGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from_no_data(edges)
    width, height = (max(place[axis] for place in start) or 1 for axis in (0, 1))
    # The small offset keeps a straight chain from staying on its line.
    seeds = {node: (x / width, y / height + node % 7 / 100) for node, (x, y) in enumerate(start)}
    rounds = min(150, _FORCE_PAIRS // count**2)
    spread = rustworkx.spring_layout(graph, pos=seeds, num_iter=rounds, seed=1) if rounds else seeds
    reach = count**0.5
    taken: dict[tuple[int, int], None] = {}
    for node in range(count):
        column, row = round(spread[node][0] * reach * 0.7), round(spread[node][1] * reach * 1.2)
        nearby = ((column + dx, row + dy) for ring in range(count) for dx, dy in _ring(ring))
        taken[next(cell for cell in nearby if cell not in taken)] = None
    return list(taken)


def _ring(radius: int) -> list[tuple[int, int]]:
    return [(dx, sign * (radius - abs(dx))) for dx in sorted(range(-radius, radius + 1), key=abs) for sign in (1, -1)]


def _rounded(places: Places) -> Places:
    return [(round(x, 2), round(y, 2)) for x, y in places]
