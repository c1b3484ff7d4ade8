-- The two longest tables are stored as packs of columns: see `packs_of` in `sources/agentprov/tables.py`.

-- One row per edge that the bundle stores. The same ends and type recur once for each event behind them.
create view agentprov.graph_edges as
with packs as (
    select run_id, position, json_transform(body, '{
        "names": "varchar[]", "id": "varchar[]", "rollout_id": "bigint[]", "from_id": "bigint[]", "to_id": "bigint[]",
        "edge_type": "bigint[]", "source_event_id": "bigint[]", "created_at": "bigint[]"
    }') as pack
    from base.changes
    where source = 'agentprov' and kind = 'graph_edges'
)

select
    run_id,
    unnest(range(position, position + len(pack.id))) as position,
    unnest(pack.id) as id,
    unnest(list_select(pack.names, pack.rollout_id)) as rollout_id,
    unnest(list_select(pack.names, pack.from_id)) as from_id,
    unnest(list_select(pack.names, pack.to_id)) as to_id,
    unnest(list_select(pack.names, pack.edge_type)) as edge_type,
    unnest(list_select(pack.names, pack.source_event_id)) as source_event_id,
    unnest(list_select(pack.names, pack.created_at)) as created_at
from packs;

-- One row per evidence record. Most are copies of events.
create view agentprov.evidence as
with packs as (
    select run_id, position, json_transform(body, '{
        "names": "varchar[]", "id": "varchar[]", "rollout_id": "bigint[]", "attempt_id": "bigint[]",
        "session_id": "bigint[]", "tool_call_id": "bigint[]", "snapshot_id": "bigint[]", "event_type": "bigint[]",
        "priority": "bigint[]", "status": "bigint[]", "created_at": "bigint[]", "processed_at": "bigint[]"
    }') as pack
    from base.changes
    where source = 'agentprov' and kind = 'evidence_events'
),

records as (
    select
        run_id,
        unnest(range(position, position + len(pack.id))) as position,
        unnest(pack.id) as id,
        unnest(list_select(pack.names, pack.rollout_id)) as rollout_id,
        unnest(list_select(pack.names, pack.attempt_id)) as attempt_id,
        unnest(list_select(pack.names, pack.session_id)) as session_id,
        unnest(list_select(pack.names, pack.tool_call_id)) as tool_call_id,
        unnest(list_select(pack.names, pack.snapshot_id)) as snapshot_id,
        unnest(list_select(pack.names, pack.event_type)) as event_type,
        unnest(list_select(pack.names, pack.priority)) as priority,
        unnest(list_select(pack.names, pack.status)) as status,
        unnest(list_select(pack.names, pack.created_at)) as created_at,
        unnest(list_select(pack.names, pack.processed_at)) as processed_at
    from packs
)

select records.*, coalesce(whole.body ->> '$', '[withheld]') as payload
from records
left join (
    select run_id, id::bigint as position, body from base.content where source = 'agentprov' and kind = 'evidence'
) as whole using (run_id, position);

-- One row per object whose bytes are stored, which they are only as content.
create view agentprov.blobs as
select run_id, id as hash, from_base64(body ->> '$') as bytes
from base.content
where source = 'agentprov' and kind = 'blob';
