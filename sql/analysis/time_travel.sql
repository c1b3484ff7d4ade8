-- A run as it was after an event: one row per node, or per entity that differs between two events.

-- Whether a version was current after an event.
create macro internal.holds_at(first_seq, next_seq, event_seq) as
first_seq <= event_seq and coalesce(event_seq < next_seq, true);

-- One row per node of a run, as it stood after the event with this sequence number.
create macro nodes_at(of_run, at_seq) as table
select * exclude (from_seq, to_seq)
from node_history
where run_id = of_run and internal.holds_at(from_seq, to_seq, at_seq)
order by position;

-- A JSON object from a group's names and JSON texts; null if it has none.
create macro internal.object_of(member_name, member_json) as
('{' || string_agg(to_json(member_name) || ':' || member_json, ',' order by member_name) || '}')::json;

-- One row per entity of a run that differs between two seqs, in either order: the run itself, its budget, and every
-- node, attempt, effect, message and so on. No field holds content.
create macro run_diff(of_run, seq_a, seq_b) as table
with ends as (
    select
        entity, id,
        max(if(to_seq <= greatest(seq_a, seq_b), to_seq, from_seq)) as seq,
        any_value(body) filter (where internal.holds_at(from_seq, to_seq, seq_a)) as body_a,
        any_value(body) filter (where internal.holds_at(from_seq, to_seq, seq_b)) as body_b
    from internal.entity_versions
    where run_id = of_run and from_seq <= greatest(seq_a, seq_b)
    group by entity, id
    having body_a is distinct from body_b
),

-- An entity that is a bare number or text has one field, `value`.
members as (
    select
        * exclude (body),
        unnest(if(json_type(body) = 'OBJECT', json_keys(body), ['value'])) as field,
        unnest(if(json_type(body) = 'OBJECT', json_extract(body, '$.*'), [body::json])) as value
    from (
        select
            entity, id, seq,
            case when body_a is null then 'added' when body_b is null then 'removed' else 'changed' end as change,
            unnest([true, false]) as is_a,
            unnest([body_a, body_b]) as body
        from ends
    )
    where body is not null
),

differing as (
    select
        entity, id, seq, change, field,
        max(coalesce(value::varchar, 'null')) filter (where is_a) as value_a,
        max(coalesce(value::varchar, 'null')) filter (where not is_a) as value_b
    from members
    group by entity, id, seq, change, field
    having value_a is distinct from value_b
)

select
    entity,  -- Such as `run`, `budget`, `node`, `attempt`, `effect` or `human_task`.
    id,  -- Its id; null where a run has only one.
    change,  -- `added`, `removed` or `changed`.
    seq,  -- The last event between the two seqs that touched it.
    list(field order by field) as fields,  -- The fields that differ.
    internal.object_of(field, value_a) as before,  -- Their values at the first seq.
    internal.object_of(field, value_b) as after  -- Their values at the second.
from differing
group by all
order by seq, entity, id;

-- One row per other run in scope that had begun when a run reached a seq: how far it had got by then.
create macro internal.contemporaries(of_run, at_seq) as table
select run_id, max(seq) as seq
from internal.event_times
where run_id <> of_run
    and timestamp <= (select arg_max(timestamp, seq) from internal.event_times where run_id = of_run and seq <= at_seq)
group by run_id;
