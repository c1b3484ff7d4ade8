-- Two runs, side by side. Nothing here reads a time or a seq to decide, so scheduling order makes no difference.

-- One row per node: what it is called in any run of the same work. A graph's node has its id. A turn, step or span has
-- a new id in each run, so it is known by its path: its name, or else its kind, and its number among such siblings.
create view internal.node_keys as
with recursive named as materialized (
    select
        run_id, node_id, parent_node_id,
        case
            when name is null and parent_node_id is null then node_id
            else concat(coalesce(name, kind), '#', row_number() over (
                partition by run_id, parent_node_id, coalesce(name, kind) order by position, node_id
            ))
        end as part
    from nodes
),

-- It goes down from the top, so a cycle of parents is never entered.
paths (run_id, node_id, node_key) as (
    select run_id, node_id, part from named where parent_node_id is null
    union all
    select named.run_id, named.node_id, node_key || '/' || part
    from paths
    join named on paths.run_id = named.run_id and paths.node_id = parent_node_id
)

select run_id, node_id, coalesce(node_key, node_id) as node_key from named left join paths using (run_id, node_id);

-- One row per pair of runs and node of either, and one more for a pair whose own statuses differ. The two lists pair up
-- by place.
create macro internal.comparisons(runs_a, runs_b) as table
with recursive sides as materialized (
    select pair, unnest([run_a, run_b]) as run_id, unnest([true, false]) as is_a
    from (select unnest(runs_a) as run_a, unnest(runs_b) as run_b, generate_subscripts(runs_a, 1) as pair)
),

tried as (
    select run_id, node_id, count(*) as attempts from attempt_history where to_seq is null group by all
),

-- An artifact's id may be random, so only its digest counts.
made as (
    select run_id, node_id, list_sort(list(digest)) as digests from artifacts group by all
),

placed as materialized (
    select
        pair, is_a, run_id, node_id, node_key, parent_node_id, position, status, join_mode, from_seq, attempts,
        coalesce(digests, []) as digests
    from node_history
    join sides using (run_id)
    join internal.node_keys using (run_id, node_id)
    left join tried using (run_id, node_id)
    left join made using (run_id, node_id)
    where to_seq is null
),

aligned as materialized (
    select
        pair, node_key,
        coalesce(a.position, b.position) as position,
        coalesce(a.join_mode, b.join_mode) as join_mode,
        a.node_id as node_id_a, b.node_id as node_id_b, a.status as status_a, b.status as status_b,
        a.from_seq as seq_a, b.from_seq as seq_b, a.attempts as attempts_a, b.attempts as attempts_b,
        a.digests <> b.digests as artifacts_differ
    from (select * from placed where is_a) as a
    full join (select * from placed where not is_a) as b using (pair, node_key)
),

-- What can change what: a dependency its dependant, and a part the whole, unless the whole is in one run only.
links as materialized (
    select earlier.pair, earlier.node_key as from_key, later.node_key as to_key, edges.kind = 'compensation' as undoes
    from edges
    join placed as earlier on edges.run_id = earlier.run_id and from_node_id = earlier.node_id
    join placed as later on earlier.pair = later.pair and earlier.is_a = later.is_a and to_node_id = later.node_id
    where later.parent_node_id is distinct from earlier.node_id
    union
    select
        part.pair, if(is_shared, part.node_key, whole.node_key), if(is_shared, whole.node_key, part.node_key), false
    from placed as part
    join (select *, count(*) over (partition by pair, node_key) = 2 as is_shared from placed) as whole
        on part.pair = whole.pair and part.is_a = whole.is_a and part.parent_node_id = whole.node_id
    -- A part that went well is not why the whole went wrong.
    where not is_shared or part.status <> 'succeeded'
),

-- Which of several racing nodes came first is scheduling, as long as the race itself was won in both runs.
racers as (
    select distinct links.pair, from_key as node_key, true as is_racer
    from links
    join aligned on links.pair = aligned.pair and to_key = node_key
    where join_mode in ('any', 'race', 'quorum') and status_a = 'succeeded' and status_b = 'succeeded'
),

judged as materialized (
    select
        *,
        case
            when node_id_b is null then 'only_in_a'
            when node_id_a is null then 'only_in_b'
            when status_a is not distinct from status_b then if(artifacts_differ, 'artifacts', null)
            when is_racer and list_has_all(['succeeded', 'cancelled', 'skipped'], [status_a, status_b]) then null
            else 'status'
        end as difference
    from aligned
    left join racers using (pair, node_key)
),

-- Outputs often differ harmlessly from seed to seed, so they count only where no status does.
decisive as materialized (
    select pair, node_key
    from judged
    where difference is not null
    qualify difference <> 'artifacts' or bool_and(difference = 'artifacts') over (partition by pair)
),

-- `union` ends the search at a cycle.
downstream (pair, node_key) as (
    select links.pair, to_key from links join decisive on links.pair = decisive.pair and from_key = node_key
    union
    select links.pair, to_key from downstream join links on links.pair = downstream.pair and from_key = node_key
),

standings as (
    select
        pair,
        any_value(status) filter (where is_a) as status_a, any_value(status) filter (where not is_a) as status_b,
        any_value(from_seq) filter (where is_a) as seq_a, any_value(from_seq) filter (where not is_a) as seq_b,
        'status' as difference
    from run_history
    join sides using (run_id)
    where to_seq is null
    group by pair
    having status_a is distinct from status_b
),

marked as (
    select
        judged.*,
        decisive.pair is not null as is_decisive,
        downstream.pair is not null as is_downstream,
        node_key in (select to_key from links where undoes and links.pair = judged.pair) as is_handler
    from judged
    left join decisive using (pair, node_key)
    left join downstream using (pair, node_key)
    union all by name
    select *, true as is_decisive, true as is_downstream from standings
)

select
    pair,
    coalesce(node_id_a, node_id_b) as node_id,
    node_key,
    difference,
    -- Among branches that part on their own, one that went wrong comes before one that was only stopped or never run.
    is_decisive and 1 = row_number() over (
        partition by pair
        order by
            not is_decisive, node_key is null, is_downstream, is_handler,
            not list_has_any(
                [status_a, status_b], ['failed', 'timed_out', 'budget_exhausted', 'reconciliation_required']
            ),
            position, node_key
    ) as is_first,
    status_a, status_b, seq_a, seq_b, attempts_a, attempts_b, node_id_a, node_id_b, position
from marked;

-- One row per node of either of two runs, aligned, and one for the runs themselves (`node_id` is null) if their
-- statuses differ. `is_first` marks where their outcomes part: a difference that no earlier node accounts for.
create macro compare_runs(run_a, run_b) as table
select
    node_id,  -- The node's id, in the first run if it is there.
    node_key,  -- What aligns it: its id, or for a turn, step or span its path of names.
    difference,  -- `status`, `artifacts`, `only_in_a` or `only_in_b`; null if the outcome is the same.
    is_first,  -- Whether the runs first part here.
    status_a, status_b, seq_a, seq_b, attempts_a, attempts_b, node_id_a, node_id_b
from internal.comparisons([internal.known_run(run_a)], [internal.known_run(run_b)])
order by position nulls last, node_key;

-- A run's id, or an error if no such run is in scope: a mistyped one would look like a run without nodes.
create macro internal.known_run(of_run) as
coalesce(
    (select any_value(run_id) from base.runs where run_id = of_run),
    error(concat('No run "', of_run, '" is in scope. List them with: runlake runs'))
);
