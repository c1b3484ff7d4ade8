-- `graph verify`: runlake's own checks, which find rows that were edited or deleted.

-- One row per row that objects can copy, or object whose row is gone: whether the two agree.
create view agentprov.copy_checks as
select
    object_type,
    source_id,
    bool_or(object.digest = own.digest) as is_same,
    -- A response to a risk, and the processing of evidence, change a row's state after its object was written.
    bool_or(
        object.fixed_digest = own.fixed_digest
        and (status in ('processed', 'killed', 'quarantined', 'tainted') or risk_status = 'tainted')
    ) as has_moved_on,
    count(own.digest) > 0 as has_row
from agentprov.objects as object
left join agentprov.row_digests as own using (object_type, source_id)
where object.fixed_digest is not null
group by all;

-- One row: how many rows of the kinds that objects copy have an object, and how many have none.
create view agentprov.copy_counts as
select
    (select count(*) from agentprov.copy_checks where has_row) as rows_compared,
    (select count(*) from agentprov.runtime_events) + (
        select count(*) from agentprov.bundle_rows
        where kind in (
            'snapshots', 'rollouts', 'fork_attempts', 'tool_calls', 'processes', 'policy_decisions', 'risk_signals',
            'response_actions', 'cost_samples'
        )
    ) + (select evidence_count from agentprov.bundles)
    - (select count(*) from agentprov.copy_checks where has_row) as rows_without_object;

-- One row per subject of the checks that upstream lacks.
create view agentprov.own_faults as
with names as (
    select 'runtime_event/' || id as node from agentprov.runtime_events
    union all
    select id from agentprov.row_nodes
    union all
    select unnest(session_ids || rollout_ids) from agentprov.known_ids
    union all
    select hash from agentprov.objects
    union all
    select unnest([session_id, attempt_id, tool_call_id, process_id]) from agentprov.bindings
    union all
    select unnest([session_id, tool_call_id, process_id])
    from (select distinct session_id, tool_call_id, process_id from agentprov.runtime_events)
    union all
    select session_id from agentprov.decisions
),

ends as (
    select from_id as node, edge_type from agentprov.links
    union all
    select to_id, edge_type from agentprov.links
),

unnamed as (
    select node
    from (select * from ends where not starts_with(node, 'runtime_process/'))
    anti join names using (node)
    group by node
    having bool_or(regexp_matches(edge_type, '^(rollout|snapshot|attempt|tool_call|runtime|policy|risk)_'))
)

select 31 as step, 0 as position, source_id as id, [
    case
        when not has_row then agentprov.fault(
            true, 'object_without_row', concat('the ', object_type, ' has an object but no row')
        )
        when has_moved_on then agentprov.doubt(
            true, 'row_newer_than_object', concat('the state of the ', object_type, ' changed later')
        )
        else agentprov.fault(true, 'row_object_mismatch', concat('the ', object_type, ' differs from its object'))
    end
] as faults
from agentprov.copy_checks
where is_same is not true
union all
select 32, position, source_id, [agentprov.fault(
    true, 'object_row_mismatch', concat(hash, ' is of another type or source')
)]
from agentprov.objects
where is_mislabelled
union all
select 33, 0, node, [agentprov.fault(
    true, 'dangling_edge', 'an edge ends at this node, which the bundle does not have'
)]
from agentprov.known_ids cross join unnamed
where regexp_matches(node, '^(runtime_event/|policy_decision/|risk_signal/|response_action/|sha256:)')
    or not (is_early or contains(node, '/'))
union all
select 34, 0, id, [agentprov.fault(
    true, 'telemetry_batch_missing_event', concat('event ', event_id, ' does not exist')
)]
from (select id, unnest(event_ids) as event_id from agentprov.batch_events)
where event_id not in (select id from agentprov.runtime_events)
union all
select 35, 0, id, [agentprov.fault(true, 'duplicate_event', 'several events have this id')]
from agentprov.runtime_events
group by id
having count(*) > 1
union all
select 36, position, id, [agentprov.fault(
    true, 'snapshot_manifest_mismatch', 'its files do not match its manifest_hash'
)]
from agentprov.snapshots
join (
    select
        snapshot_id as id,
        count(*) as files,
        sha256(string_agg(path || chr(0) || sha256, '' order by string_split(path, '/'))) as files_hash
    from agentprov.base_files
    group by snapshot_id
) using (id)
where files = file_count and files_hash <> manifest_hash and len(manifest_hash) = 64;
