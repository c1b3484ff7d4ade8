-- One row per version of an agent.
create view agent_history as
select
    null::varchar as run_id,
    null::varchar as agent_id,  -- The agent's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as status,  -- `idle` or `busy`.
    null::integer as capacity,  -- How many attempts it may hold at once.
    null::boolean as resident,  -- Whether it stays between attempts.
    null::timestamp as registered_at  -- When it first appeared.
where false;

-- One row per agent, at its run's head.
create view agents as
select * exclude (from_seq, to_seq) from agent_history where to_seq is null;
