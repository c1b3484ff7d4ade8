-- One row per record of a run's log.
create view events as
select
    null::varchar as run_id,
    null::bigint as seq,  -- The record's sequence number in its run, from 1.
    null::bigint as source_seq,  -- The number that the log itself gives it, where that is not `seq`.
    null::timestamp as timestamp,  -- When it was written, by the writer's clock.
    null::varchar as type,  -- What happened, such as `assignment.settled`.
    null::varchar as node_id,  -- The node that the event names, if it names one.
    null::varchar as attempt_id,  -- The attempt that the event names, if it names one.
    null::boolean as is_inherited,  -- Whether a fork copied it from its parent. If so, it counts for nothing here.
    null::varchar as hash,  -- The record's hash.
    null::json as details  -- The event's details.
where false;

-- One row per record, with its time alone: far cheaper than `events`.
create view internal.event_times as
select run_id, seq, try_cast(timestamp as timestamp) as timestamp from base.events;

-- One row per run: its latest time. Whatever is still going is measured up to here.
create view internal.run_clocks as
select run_id, max(timestamp) as last_event_at from internal.event_times group by run_id;
