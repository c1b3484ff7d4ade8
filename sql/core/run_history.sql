-- One row per version of a run's own state.
create view run_history as
select
    null::varchar as run_id,
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::varchar as status,  -- The run's status, in its source's words.
    null::boolean as finished,  -- Whether that status is final.
    null::integer as completed,  -- 1 if the run ended normally, 0 if it was cut short; null until it ends.
    null::integer as success,  -- 1 if the run did its job, 0 if not; null until that is known.
    null::timestamp as started_at,  -- When the run began.
    null::timestamp as ended_at,  -- When it ended.
    null::varchar as phase,  -- `open` while nodes may be added, then `sealed`.
    null::varchar as revision_digest,  -- The digest of the graph's definition.
    null::varchar as occurrence_id,  -- The scheduler occurrence that started the run.
    null::json as budget  -- The run's caps.
where false;

-- One row per version of what a run has used of its budget, settled child runs included.
create view budget_history as
select
    null::varchar as run_id,
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::bigint as turns,  -- Model turns used.
    null::bigint as tokens,  -- Tokens used.
    null::double as cost_usd,  -- Money spent.
    null::bigint as wall_ms,  -- Time that attempts reported.
    null::bigint as spawn_count  -- Agents started.
where false;

-- One row per run: what kind of run it is.
create view internal.run_kinds as
select
    null::varchar as run_id,
    null::varchar as role,  -- `root` (a trial), `child`, `shadow` (a mirror of another engine's run) or `other`.
    null::varchar as default_case,
    null::varchar[] as recorded  -- What its log can show. A count of anything else is null, not 0.
where false;
