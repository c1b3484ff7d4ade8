-- One row per version of a handoff of work to another agent.
create view handoff_history as
select
    null::varchar as run_id,
    null::varchar as handoff_id,  -- The handoff's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as node_id,  -- The node whose work is offered.
    null::varchar as from_attempt_id,  -- The attempt that offers it.
    null::varchar as to_agent_id,  -- The agent that it is offered to.
    null::varchar as to_attempt_id,  -- The attempt that took it over.
    null::varchar as status,  -- `offered`, `accepted`, `committed`, `rejected`, `revoked` or `expired`.
    null::timestamp as created_at,  -- When it was offered.
    null::timestamp as updated_at  -- When it last changed.
where false;

-- One row per handoff, at its run's head.
create view handoffs as
select * exclude (from_seq, to_seq) from handoff_history where to_seq is null;
