-- One row per skill in the inventory that `ingest --skills` stored with a batch.
create view skills as
select
    * replace (list_filter(string_split(capabilities, ' '), lambda capability: capability <> '') as capabilities),
    state <> 'prompt_only' as executable  -- Whether it has a handler, or may have one.
from raw.skills
semi join runs using (suite, batch);

-- One row per node and skill that it declares or calls.
create view internal.skill_uses as
select
    null::varchar as run_id,
    null::varchar as node_id,  -- The node that declares or calls it.
    null::varchar as name,
    null::varchar as usage  -- `declared` in the graph's definition, or `called`.
where false;

-- One row per node and skill that it declares or calls, with what its batch's inventory says of that name. No log
-- records a skill's version, so the name is all that joins them; the rest is null if the inventory lacks it.
create view run_skills as
select uses.*, version, state, digest, capabilities
from internal.skill_uses as uses
join runs using (run_id)
left join skills using (suite, batch, name);

-- One row per skill of a batch or its baseline, with how it differs. With no baseline's inventory, `change` is null.
create macro skill_changes(of_suite, of_batch, of_baseline) as table
with now as (
    select * from skills where suite = of_suite and batch = of_batch
),

before as (
    select * from skills where suite = of_suite and batch = of_baseline
)

select
    name,
    case
        when not exists (from before) then null
        when before.state is null then 'added'
        when now.state is null then 'removed'
        when (now.state, now.digest, now.description_sha256, now.signer)
            is distinct from (before.state, before.digest, before.description_sha256, before.signer) then 'changed'
        else 'same'
    end as change,
    now.state,
    before.state as baseline_state,
    now.version,
    before.version as baseline_version,
    coalesce(now.executable, false) as executable,
    if(
        not exists (from before), [],
        list_filter(coalesce(now.capabilities, []), lambda it: not list_contains(coalesce(before.capabilities, []), it))
    ) as gained_capabilities
from now
full join before using (name)
order by name, now.folder, before.folder;
