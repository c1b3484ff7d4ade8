-- The reader links each of a session's own events to a node: see `sources/dsh/details.py`. Inherited events, and those
-- that only rewrite what the model sees, have no details, so nothing here counts them.
-- One row per event.

create schema if not exists dsh;

-- One row per stored event. The header is event 0.
create view dsh.events as
select
    run_id,
    seq,
    coalesce(try_cast(envelope ->> 'seq' as bigint), nullif(seq, 0) - 1) as source_seq,
    try_cast(timestamp as timestamp) as timestamp,
    type,
    details ->> 'node' as node_id,
    case
        when type = 'step/start' then node_id || '#1'
        else node_id || '#' || (details ->> 'attempt')
    end as attempt_id,
    (envelope ->> 'inherited') is not null as is_inherited,
    hash,
    details::json as details
from base.events
where source = 'dsh';

-- One row per linked event, and per start or end that the log left out, such as the end of a step that a crash cut off.
create view dsh.records as
select run_id, seq, type, timestamp::timestamp as logged_at, details
from base.events
where source = 'dsh' and details is not null
union all
select run_id, seq, kind, epoch_ms((body ->> 'time')::bigint), body
from base.changes
where source = 'dsh' and kind <> 'stream';
