-- One row per version of an entity, of any kind and source. Staging views unpack these.
create view internal.versions as
select
    run_id,
    source,
    kind,
    id,
    position,
    seq as from_seq,  -- The event that made this version.
    lead(seq) over entity as to_seq,  -- The event that replaced it, so not part of its range; null at the run's head.
    body
from base.changes
window entity as (partition by run_id, source, kind, id order by seq)
qualify body is not null;
