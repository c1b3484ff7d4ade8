-- One row per version of any entity, as JSON without content: what `run_diff` compares.
create view internal.entity_versions as
select
    null::varchar as run_id,
    null::varchar as entity,
    null::varchar as id,
    null::bigint as from_seq,
    null::bigint as to_seq,
    null::varchar as body
where false;

-- The same, from the core views, for a source whose log holds events and no entities of its own.
create view internal.entity_versions_of_others as
with rows_as_json (run_id, entity, id, from_seq, to_seq, whole) as (
    select run_id, 'run', null, from_seq, to_seq, to_json(it) from run_history as it
    union all
    select run_id, 'budget', null, from_seq, to_seq, to_json(it) from budget_history as it
    union all
    select run_id, 'node', node_id, from_seq, to_seq, to_json(it) from node_history as it
    union all
    select run_id, 'attempt', attempt_id, from_seq, to_seq, to_json(it) from attempt_history as it
    union all
    select run_id, 'artifact', artifact_id, from_seq, to_seq, to_json(it) from artifact_history as it
    union all
    select run_id, 'effect', effect_id, from_seq, to_seq, to_json(it) from effect_history as it
)

select
    run_id, entity, id, from_seq, to_seq,
    -- As a patch, a row loses its nulls: they are what the source did not record.
    json_merge_patch('{}', whole, '{"run_id": null, "from_seq": null, "to_seq": null}')::varchar as body
from rows_as_json
semi join (select run_id from base.runs where source <> 'graphrun') using (run_id);
