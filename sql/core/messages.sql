-- One row per version of a message to an agent.
create view message_history as
select
    null::varchar as run_id,
    null::varchar as message_id,  -- The message's id in its run.
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::integer as position,
    null::varchar as from_attempt_id,  -- The attempt that sent it; null for a system message.
    null::varchar as to_agent_id,  -- Its recipient.
    null::varchar as status,  -- `admitted`, `delivered`, `read`, `processed` or `dead_letter`.
    null::varchar as causation_id,  -- What caused it.
    null::varchar as correlation_id,  -- The exchange that it belongs to.
    null::integer as deliveries,  -- How often it was delivered.
    null::varchar as payload_digest,  -- The digest that stands for its payload.
    null::json as payload,  -- Content: null unless it was stored and is asked for.
    null::json as data_policy,  -- Its origin, trust, sensitivity and allowed sinks.
    null::timestamp as created_at,  -- When it was sent.
    null::timestamp as read_at,  -- When it was read.
    null::timestamp as processed_at  -- When it was processed.
where false;

-- One row per message, at its run's head.
create view messages as
select * exclude (from_seq, to_seq) from message_history where to_seq is null;
