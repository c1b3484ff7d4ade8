-- One row per run that names an id: first those with a row of that id, and of those the newest.
create macro agentprov.runs_naming(wanted) as table
with naming as (
    select run_id, starts_with(body, '{"id":' || to_json(wanted)) as has_row
    from base.changes
    where source = 'agentprov' and contains(body, to_json(wanted)::varchar)
    union all
    select run_id, starts_with(details, '{"id":' || to_json(wanted))
    from base.events
    where source = 'agentprov' and contains(details, to_json(wanted)::varchar)
)

select run_id
from naming
join base.runs using (run_id)
group by run_id, started_at, loaded_at
order by bool_or(has_row) desc, started_at desc, loaded_at desc, run_id desc;

-- One row per object, as upstream lists it. Its path is the one that `graph materialize` gives it.
create view agentprov.object_refs as
select
    hash,
    object_type as type,
    source_id,
    source_run_id as run_id,
    rollout_id,
    parent_hashes,
    concat('sha256/', hash[8:9], '/', hash[8:], '.json') as path,
    size_bytes,
    created_at
from agentprov.objects
join base.runs using (run_id);

-- One row per object of a page, and one more if there is a next page.
create macro agentprov.objects_after(last_type, last_created_at, last_hash, most) as table
select distinct on (type, created_at, hash) *
from agentprov.object_refs
where last_hash is null or (type, created_at, hash) > (last_type, last_created_at, last_hash)
order by type, created_at, hash
limit most + 1;
