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
    count(*) filter (where not finished and member_id <> members.run_id) as unfinished_runs,
    sum(tokens)::bigint as tokens,
    sum_usd(cost_usd) as cost_usd
from members
join raw.run_metrics as member on member_id = member.run_id
group by members.run_id;

-- One row per run: its metrics. What its source did not record is null.
create view run_metrics as
with judged as (
    select run_id, name, value from raw.scores where name = 'success'
),

ending_counts as (
    select run_id, true as ending_counts from raw.labels where key = 'success' and value = 'completed'
)

select
    own.* exclude (
        role, default_case, status, finished, ended_at, occurrence_id, revision_digest, outcome_key, child_runs
    ) replace (
        case
            when judged.name is not null then judged.value::integer
            when ending_counts or own.completed = 0 then own.completed
            else own.success
        end as success
    ),
    case
        when family.run_id is null then own.tokens
        when family.missing_runs = 0 then family.tokens
    end as total_tokens,  -- Its tokens and its descendants'; null if a descendant's log is missing.
    case
        when family.run_id is null then own.cost_usd
        when family.missing_runs = 0 then family.cost_usd
    end as total_cost_usd  -- Its cost and its descendants'; null if a descendant's log is missing.
from raw.run_metrics as own
semi join base.runs using (run_id)
left join judged using (run_id)
left join ending_counts using (run_id)
left join internal.families as family using (run_id);
