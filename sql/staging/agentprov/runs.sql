-- One row per bundle. In a scope that stops before its export, the rest is null.
create view agentprov.bundles as
select
    run_id,
    max(seq) filter (where type = 'bundle.exported') as export_seq,
    max((envelope ->> 'graph_edges')::bigint) as edge_count,
    max((envelope ->> 'evidence_events')::bigint) as evidence_count,
    bool_or((envelope ->> 'is_early')::boolean) as is_early,  -- From before v0.4, so without calls, attempts or blobs.
    bool_or((envelope ->> 'is_later')::boolean) as is_later  -- From a version that knows agents and their intent.
from (select run_id from base.runs where source = 'agentprov')
-- Only the reader's own events lack details, so none in a bundle can pass for one.
left join (select * from base.events where source = 'agentprov' and details is null) using (run_id)
group by run_id;

-- One row per version of a run's state: going until its export, and then as its rollouts ended.
-- A run of telemetry alone is `observed`: nothing says how it ended.
create view agentprov.run_history as
with endings as (
    select
        run_id,
        case
            when bool_or(status in ('running', 'pending', 'created')) then 'running'
            when bool_and(status = 'completed') then 'completed'
            else 'failed'
        end as ending,
        max(try_cast(updated_at as timestamp)) as ended_at
    from agentprov.rollouts
    group by run_id
),

last_events as (
    select run_id, max(try_cast(timestamp as timestamp)) as last_at
    from base.events
    where source = 'agentprov' and details is not null
    group by run_id
)

select run_id, 1::bigint as from_seq, export_seq as to_seq, 'running' as status, false as finished, started_at
from agentprov.bundles
join base.runs using (run_id)
where export_seq is distinct from 1
union all by name
select
    run_id,
    export_seq as from_seq,
    coalesce(ending, 'observed') as status,
    ending is distinct from 'running' as finished,
    (nullif(ending, 'running') = 'completed')::integer as completed,
    started_at,
    coalesce(ended_at, last_at) as ended_at
from agentprov.bundles
join base.runs using (run_id)
left join endings using (run_id)
left join last_events using (run_id)
where export_seq is not null;

-- One row per run.
create view agentprov.run_kinds as
select
    run_id,
    'root' as role,
    if(
        run_id in (select run_id from agentprov.rollouts), ['risks', 'attempts', 'tool_calls'], ['risks']
    ) as recorded
from agentprov.bundles;

-- What is known of a bundle's signature. Its reader ends the run with an event that says so, and hashes that event
-- with the bundle's digest.
create macro internal.signature_of(of_source, bundle_digest, last_hash) as
case
    when of_source <> 'agentprov' then null
    when last_hash = 'sha256:' || sha256(bundle_digest || ' signature.verified') then 'signed'
    when last_hash = bundle_digest then 'unsigned'
    else 'not_checked'
end;
