-- One row per record, graph or not.
create view graphrun.events as
select
    run_id,
    seq,
    try_cast(timestamp as timestamp) as timestamp,
    regexp_replace(type, '^graph\.', '') as type,
    details ->> 'nodeId' as node_id,
    case
        when type = 'graph.assignment.started' then regexp_replace(envelope ->> 'idempotency_key', '^assignment:', '')
        else details ->> 'attemptId'
    end as attempt_id,
    hash,
    details::json as details
from base.events
where source = 'graphrun';

-- One row per forked thread.
create view graphrun.forks as
select distinct run_id from base.events where source = 'graphrun' and type = 'thread.forked';
