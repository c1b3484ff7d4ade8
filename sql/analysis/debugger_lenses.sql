-- Lenses: further graphs of a run, each for one question. A source that has some fills the three shapes here.
-- One row per run and lens, and per link or thing in a lens.

create schema if not exists debugger;

-- One row per run and lens that it can be seen through.
create view debugger.run_lenses as
select
    null::varchar as run_id,
    null::varchar as lens,
    null::varchar as title,
    null::integer as position
where false;

-- One row per line that a page draws in a lens. Repeats of an edge are one line.
create view debugger.lens_links as
select
    null::varchar as run_id,
    null::varchar as lens,
    null::varchar as detail,  -- `summary` shows groups, and `expanded` their members.
    null::varchar as from_node_id,
    null::varchar as to_node_id,
    null::varchar as kind,
    null::boolean as is_derived,  -- Inferred by a rule, not observed.
    null::varchar as rule,  -- The rule that derived it.
    null::double as confidence,  -- That rule's, from 0 to 1, if it states one.
    null::bigint as times,  -- How many edges it stands for.
    null::bigint as out_of,  -- How many observed lines, or derived ones, there were before the cut.
    null::bigint as position
where false;

-- One row per end of those lines.
create view debugger.lens_things as
select
    null::varchar as run_id,
    null::varchar as node_id,
    null::varchar as kind,
    null::varchar as subtype,  -- Such as an event's type, or a call's status.
    null::varchar as label,
    null::varchar as risk,  -- Its severity, or `tainted`; null if it is no risk.
    null::varchar as trust_origin,  -- Who vouches for it, such as `agent_asserted` or `runtime_observed`.
    null::bigint as seq,  -- The event that it is, if it is one.
    null::varchar[] as places,  -- The paths and destinations that were observed.
    null::varchar as opens_lens,  -- For a group: the lens that shows its members.
    null::json as details
where false;

-- How many lines of a lens a page holds. Each sort has its own allowance, so neither crowds the other out.
create macro debugger.most_lens_links(of_derived) as
if(of_derived, 60, 240);

-- One row per event that a page holds. A run with lenses is a sensor's stream, which has no natural end, so it keeps
-- its first events, its last, and those that a lens draws.
create view debugger.page_events as
select *
from debugger.event_rows
qualify run_id not in (select run_id from debugger.run_lenses)
    or row_number() over (partition by run_id order by seq) <= 2000
    or row_number() over (partition by run_id order by seq desc) <= 500
    or (run_id, seq) in (select (run_id, seq) from debugger.lens_things where seq is not null);
