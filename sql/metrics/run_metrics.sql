-- One row per run that has or calls child runs: the sums over it and all runs below it.
create view internal.families as
with members as (
    select run_id, descendant_id as member_id from internal.descendants
    union
    select run_id, run_id from internal.descendants
    union
    select run_id, run_id from raw.run_metrics where child_runs > 0
)

select
    members.run_id,
    greatest(sum(child_runs) - (count(*) - 1), 0)::bigint as missing_runs,
    count(*) filter (where member_id <> members.run_id and (not finished or integrity <> 'ok')) as partial_runs,
    sum(deadlocked)::bigint as deadlocked,
    sum(unknown_effects)::bigint as unknown_effects,
    sum(tokens)::bigint as tokens,
    if(
        bool_or(unpriced_usage is not null and priced_usd is null), null, sum_usd(coalesce(member.cost_usd, priced_usd))
    ) as cost_usd
from members
join raw.run_metrics as member on member_id = member.run_id
join raw.runs as stored on member_id = stored.run_id
left join internal.priced_runs as priced on member_id = priced.run_id
group by members.run_id;

-- Whether a run did its job: by its score, else by how it ended if that is to count or it was cut short, else by its log.
create macro internal.success_of(ended_normally, logged_success, has_score, scored_success, by_ending) as
case
    when has_score then coalesce(scored_success, nullif(ended_normally, 1))
    when by_ending or ended_normally = 0 then ended_normally
    else logged_success
end;

-- One row per run: its metrics. What its source did not record is null.
create view run_metrics as
with scored as (
    select
        run_id,
        bool_or(name = 'success') as is_judged,
        max(value) filter (where name = 'success')::integer as success,
        try_cast(max(value) filter (where name = 'wall_ms') as bigint) as wall_ms,
        try_cast(max(value) filter (where name = 'tokens') as bigint) as tokens,
        max(value) filter (where name = 'cost_usd') as cost_usd
    from raw.scores
    group by run_id
),

ending_counts as (
    select run_id, true as ending_counts from raw.labels where key = 'success' and value = 'completed'
)

select
    own.* exclude (
        role, default_case, status, finished, ended_at, occurrence_id, revision_digest, outcome_key, child_runs,
        logged_cost_usd, unpriced_usage, absent_runs, least_runs
    ) replace (
        internal.success_of(own.completed, own.success, is_judged, scored.success, ending_counts) as success,
        coalesce(
            own.terminal_success,
            internal.success_of(own.completed, own.success, is_judged, scored.success, ending_counts)
        ) as terminal_success,
        coalesce(own.wall_ms, scored.wall_ms) as wall_ms,
        coalesce(own.tokens, scored.tokens) as tokens,
        coalesce(own.cost_usd, priced_usd, scored.cost_usd) as cost_usd
    ),
    case
        when family.run_id is null then coalesce(own.tokens, scored.tokens)
        when family.missing_runs = 0 then family.tokens
    end as total_tokens,  -- Its tokens and its descendants'; null if a descendant's log is missing.
    case
        when family.run_id is null then coalesce(own.cost_usd, priced_usd, scored.cost_usd)
        when family.missing_runs = 0 then family.cost_usd
    end as total_cost_usd  -- Its cost and its descendants'; null if a descendant's log is missing.
from raw.run_metrics as own
semi join base.runs using (run_id)
left join scored using (run_id)
left join ending_counts using (run_id)
left join internal.priced_runs using (run_id)
left join internal.families as family using (run_id);
