-- One row per version of an artifact.
create view artifact_history as
select
    null::varchar as run_id,
    null::varchar as artifact_id,  -- The artifact's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as digest,  -- The digest of its bytes.
    null::varchar as node_id,  -- The node that produced it.
    null::varchar as attempt_id,  -- The attempt that produced it.
    null::varchar[] as consumer_node_ids,  -- The nodes that use it.
    null::varchar as commit_sha,  -- The commit that holds it.
    null::json as data_policy,  -- Its origin, trust, sensitivity and allowed sinks.
    null::timestamp as created_at  -- When it was recorded.
where false;

-- One row per artifact, at its run's head.
create view artifacts as
select * exclude (from_seq, to_seq) from artifact_history where to_seq is null;
