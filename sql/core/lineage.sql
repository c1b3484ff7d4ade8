-- Parent links cross scopes: a run's totals need its children whether or not they were chosen.

-- One row per run whose parent is in the lake. Where several runs share the parent's id, the likeliest wins.
create view internal.parents as
select
    child.run_id,
    arg_max(parent.run_id, (
        coalesce(parent.started_at <= child.started_at, true),
        parse_dirpath(parent.path) = parse_dirpath(child.path),
        parent.loaded_at = child.loaded_at,
        parent.started_at,
        parent.run_id
    )) as parent_run_id
from raw.runs as child
join raw.runs as parent
    on child.source = parent.source and child.parent_source_id = parent.source_run_id and child.run_id <> parent.run_id
group by child.run_id;

-- One row per run and each run below it. `union` ends the search at a cycle.
create view internal.descendants as
with recursive links as materialized (
    select * from internal.parents
),

below (run_id, descendant_id) as (
    select parent_run_id, run_id from links
    union
    select below.run_id, links.run_id from below join links on below.descendant_id = links.parent_run_id
)

select * from below where run_id <> descendant_id;
