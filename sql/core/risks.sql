-- One row per risk: a signal that a policy raised, or a risky event that raised none. Evidence bundles record these.
create view risks as
select
    null::varchar as run_id,
    null::varchar as risk_id,  -- The signal's id, or else the event's.
    null::bigint as seq,  -- The risky event, if there is one.
    null::varchar as call_id,  -- The tool call that it happened in.
    null::varchar as rule,  -- The policy's rule, or else the event's type.
    null::varchar as severity,  -- `high`, `medium` or `low`: the higher of the signal's and the event's.
    null::varchar as decision,  -- What the policy decided, such as `audit`, `deny` or `kill`; null if none did.
    null::timestamp as raised_at  -- When it was recorded.
where false;
