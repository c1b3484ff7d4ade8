-- The two longest tables are stored as packs of columns: see `packs_of` in `sources/agentprov/tables.py`.

-- One row per pack of edges.
create view agentprov.edge_packs as
select run_id, position, unnest(json_transform(body, '{
    "names": "varchar[]", "id": "varchar[]", "rollout_id": "usmallint[]", "from_id": "usmallint[]",
    "to_id": "usmallint[]", "edge_type": "usmallint[]", "source_event_id": "usmallint[]", "created_at": "usmallint[]"
}'))
from base.changes
where source = 'agentprov' and kind = 'graph_edges';

-- One row per edge in a table of packs. Names are looked up after unnesting, so that few are in memory at once.
create macro agentprov.edges_in(packs) as table
select
    run_id,
    position,
    id,
    names[rollout_id] as rollout_id,
    names[from_id] as from_id,
    names[to_id] as to_id,
    names[edge_type] as edge_type,
    names[source_event_id] as source_event_id,
    names[created_at] as created_at
from (
    select
        run_id, names, unnest(range(position, position + len(from_id))) as position, unnest(id) as id,
        unnest(rollout_id) as rollout_id, unnest(from_id) as from_id, unnest(to_id) as to_id,
        unnest(edge_type) as edge_type, unnest(source_event_id) as source_event_id, unnest(created_at) as created_at
    from query_table(packs)
);

-- One row per edge that the bundle stores. The same ends and type recur once for each event behind them.
create view agentprov.graph_edges as
with every_pack as (
    select * from agentprov.edge_packs
)

select * from agentprov.edges_in('every_pack');

-- One row per evidence record. Most are copies of events.
create view agentprov.evidence as
with packs as (
    select run_id, position, unnest(json_transform(body, '{
        "names": "varchar[]", "id": "varchar[]", "rollout_id": "usmallint[]", "attempt_id": "usmallint[]",
        "session_id": "usmallint[]", "tool_call_id": "usmallint[]", "snapshot_id": "usmallint[]",
        "event_type": "usmallint[]", "priority": "usmallint[]", "status": "usmallint[]", "created_at": "usmallint[]",
        "processed_at": "usmallint[]"
    }'))
    from agentprov.bundle_rows
    where kind = 'evidence_events'
),

records as (
    select
        run_id, names, unnest(range(position, position + len(status))) as position, unnest(id) as id,
        unnest(rollout_id) as rollout_id, unnest(attempt_id) as attempt_id, unnest(session_id) as session_id,
        unnest(tool_call_id) as tool_call_id, unnest(snapshot_id) as snapshot_id, unnest(event_type) as event_type,
        unnest(priority) as priority, unnest(status) as status, unnest(created_at) as created_at,
        unnest(processed_at) as processed_at
    from packs
)

select
    run_id,
    position,
    id,
    names[rollout_id] as rollout_id,
    names[attempt_id] as attempt_id,
    names[session_id] as session_id,
    names[tool_call_id] as tool_call_id,
    names[snapshot_id] as snapshot_id,
    names[event_type] as event_type,
    names[priority] as priority,
    names[status] as status,
    names[created_at] as created_at,
    names[processed_at] as processed_at,
    coalesce(whole.body ->> '$', '[withheld]') as payload
from records
left join (
    select run_id, id::bigint as position, body from base.content where source = 'agentprov' and kind = 'evidence'
) as whole using (run_id, position);

-- One row per object whose bytes are stored, which they are only as content.
create view agentprov.blobs as
select run_id, id as hash, from_base64(body ->> '$') as bytes
from base.content
where source = 'agentprov' and kind = 'blob';
