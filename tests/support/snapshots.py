"""Reach into the snapshots of a log's records, to make the logs that a sound kernel never writes."""

from support.logs import states


def entities(records, collection, **matching):
    """Every version of the matching entities, oldest first, to edit in place."""
    found = (entity for state in states(records) for _, entity in state[collection])
    return [entity for entity in found if matching.items() <= entity.items()]


def update(items, **fields):
    assert items, "nothing matched"
    for item in items:
        item.update(fields)


def node_states(records, node_id):
    return [dict(state["nodeStates"])[node_id] for state in states(records)]


def definitions(records, node_id):
    return [node for state in states(records) for node in state["definition"]["nodes"] if node["id"] == node_id]


def waiting(state, node_id, *, kind="resource", owner=None):
    state["waitReasons"].append([node_id, {"kind": kind, "resourceId": f"lock:{owner}", "ownerNodeId": owner}])
