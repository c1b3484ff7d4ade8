-- The release report's account of what went wrong. It needs in scope only the runs of `report.failing_trials`, their
-- partners and the runs below them.

-- One row per trial of two batches that did not pass. Its partner is a passing trial of its case and batch, under the
-- same fault if there is one.
create macro report.failing_trials(of_suite, of_batch, of_baseline) as table
with judged as materialized (
    select run_id, batch, case_id, seed, fault, outcome, status, wall_ms, total_tokens, total_cost_usd
    from trials
    where suite = of_suite and batch in (of_batch, of_baseline) and not is_control
),

passing as (
    select batch, case_id, fault, run_id as partner_id, seed as partner_seed
    from judged
    where outcome = 'passed'
    qualify row_number() over (partition by batch, case_id, fault order by try_cast(seed as double), seed, run_id) = 1
)

select judged.*, judged.batch = of_batch as is_now, partner_id, partner_seed
from judged
left join passing using (batch, case_id)
where outcome in ('failed', 'errored', 'unfinished')
qualify row_number() over (
    partition by run_id order by judged.fault is distinct from passing.fault, passing.fault nulls first
) = 1
order by case_id, try_cast(seed as double), seed, run_id;

-- One row per such trial, with its root cause. A turn, step or span goes by its name, since its id says nothing.
create macro report.failures(of_suite, of_batch, of_baseline) as table
with named as materialized (
    select run_id, node_id, name from nodes where name is not null
),

explained as materialized (
    select * from root_causes where node_id is null
),

-- A step `run:<id>` leads into another run, whose nodes the later steps are.
steps as (
    select
        run_id as of_run, place, step,
        coalesce(arg_max(step[5:], place) filter (where step like 'run:%') over so_far, run_id) as run_id
    from (select run_id, unnest(chain) as step, generate_subscripts(chain, 1) as place from explained)
    window so_far as (partition by run_id order by place)
),

chains as (
    select of_run as run_id, list(coalesce(name, step) order by place) as named_chain
    from steps
    left join named on steps.run_id = named.run_id and step = node_id
    group by of_run
)

select
    failing.*,
    root_kind, root_detail, root_run_id, since_seq, members, cause_node_id,
    coalesce(named.name, root_node_id) as root_node,
    coalesce(named_chain, []) as chain
from report.failing_trials(of_suite, of_batch, of_baseline) as failing
left join explained using (run_id)
left join chains using (run_id)
left join named on root_run_id = named.run_id and root_node_id = named.node_id
order by case_id, try_cast(seed as double), seed, failing.run_id;

-- One row per run that shares its log's id with another: the name by which a command reaches it.
create view report.full_names as
select run_id, source_run_id || '~' || history as full_name
from raw.runs
qualify count(*) over (partition by source_run_id) > 1;

-- One row per failing run and its partner, by place in the lists: where they first part, if they do.
create macro report.partings(failing_runs, partner_runs) as table
select
    failing_runs[pair] as run_id,
    coalesce(nodes.name, parted.node_id) as node,
    difference,
    status_a as failing_status,
    status_b as passing_status
from internal.comparisons(failing_runs, partner_runs) as parted
left join nodes
    on nodes.run_id = if(node_id_a is null, partner_runs[pair], failing_runs[pair]) and parted.node_id = nodes.node_id
where is_first;

-- One row per node of these runs, up to a number for each: the cause's and the troubled ones before the rest.
create macro report.run_nodes(of_runs, cause_nodes, at_most) as table
with chosen as (
    select unnest(of_runs) as run_id, unnest(cause_nodes) as cause_node_id
),

tried as (
    select
        run_id, node_id, list(outcome order by position) as outcomes, sum(work_ms)::bigint as work_ms
    from attempts
    group by run_id, node_id
)

select
    run_id,
    coalesce(name, node_id) as node,
    status,
    node_id is not distinct from cause_node_id as is_cause,
    coalesce(outcomes, []) as outcomes,
    work_ms,
    count(*) over (partition by run_id) as node_count
from nodes
join chosen using (run_id)
left join tried using (run_id, node_id)
qualify at_most >= row_number() over (
    partition by run_id
    order by
        not is_cause, tried.outcomes is null, status in ('succeeded', 'skipped'), len(outcomes) desc,
        if(tried.outcomes is null, position, -position)
)
order by run_id, position;
