-- Who may write, under which lease, and within which limits. A source without a kernel has no rows here.

-- One row per version of the writer that holds a run.
create view writer_history as
select
    null::varchar as run_id,
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::varchar as writer_id,  -- The process that may append to the log.
    null::bigint as generation,  -- It rises at each takeover.
    null::timestamp as expires_at  -- When the writer's lease runs out.
where false;

-- One row per record that names another writer than its own state does.
create view internal.stray_records as
select
    null::varchar as run_id,
    null::bigint as seq,
    null::varchar as writer_id,
    null::bigint as generation
where false;

-- One row per value that a fence takes. Each lease on a node, or of a producer, takes the next.
create view fence_history as
select
    null::varchar as run_id,
    null::varchar as kind,  -- `node` for a node's counter, `producer` for the lease of one who adds nodes.
    null::varchar as holder_id,  -- The node or the producer.
    null::varchar as lease_id,  -- A producer's lease.
    null::bigint as seq,  -- The event that set it.
    null::bigint as fence  -- Its value.
where false;

-- One row per version of an attempt: what the audit needs beyond `attempt_history`.
create view internal.attempt_claims as
select
    null::varchar as run_id,
    null::varchar as attempt_id,
    null::bigint as from_seq,
    null::varchar as writer_id,
    null::bigint as generation,
    null::timestamp as enforced_expiry,
    null::boolean as is_unsettled,
    null::boolean as has_evidence
where false;

-- One row per artifact recorded, effect begun or committed, message sent and handoff offered, with the lease shown.
create view internal.leased_acts as
select
    null::varchar as run_id,
    null::bigint as seq,
    null::varchar as kind,
    null::varchar as entity_id,
    null::varchar as attempt_id,
    null::varchar as lease_id,
    null::bigint as fence,
    null::timestamp as acted_at
where false;

-- One row per version of a run's cap on a resource.
create view cap_history as
select
    null::varchar as run_id,
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::varchar as resource,  -- A column of `budget_history`, such as `tokens`.
    null::double as cap  -- The most that may be used.
where false;

-- One row per message or artifact and agent that it reached.
create view data_flows as
select
    null::varchar as run_id,
    null::bigint as seq,  -- The event at which it did.
    null::varchar as kind,  -- `message` or `artifact`.
    null::varchar as entity_id,  -- Its id.
    null::varchar as node_id,  -- The node that consumed it, or whose work was handed over with it.
    null::varchar[] as sinks,  -- The names of where it went: `agent:<id>`, and `node:<id>` if a node took it.
    null::varchar[] as allowed_sinks  -- Where its policy lets it go. A final `*` matches any ending.
where false;

-- One row per log that was forked from another. It has no state of its own to audit.
create view internal.forks as
select
    null::varchar as run_id
where false;
