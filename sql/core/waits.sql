-- What a run waits for, besides its own graph.

-- One row per version of a node's declared reason to wait.
create view wait_history as
select
    null::varchar as run_id,
    null::varchar as node_id,  -- The node that waits.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::varchar as kind,  -- What it waits for, such as `resource`, `input` or `external`.
    null::varchar as resource_id,  -- The id of that thing.
    null::varchar as owner_node_id  -- The node that holds it.
where false;

-- One row per node that has a declared reason to wait, at its run's head.
create view waits as
select * exclude (from_seq, to_seq) from wait_history where to_seq is null;

-- One row per time that a run reported its progress.
create view progress_reports as
select
    null::varchar as run_id,
    null::bigint as seq,  -- The event that made the report.
    null::varchar as digest,  -- The digest of the state that the work had reached.
    null::bigint as repeats  -- How often that digest has been reported, this time included.
where false;

-- One row per run that was asked to stop.
create view cancellations as
select
    null::varchar as run_id,
    null::bigint as seq  -- The event that first asked.
where false;
