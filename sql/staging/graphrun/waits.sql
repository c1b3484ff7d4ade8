-- One row per version of a wait reason.
create view graphrun.wait_history as
select
    run_id, id as node_id, from_seq, to_seq,
    body ->> 'kind' as kind,
    body ->> 'resourceId' as resource_id,
    body ->> 'ownerNodeId' as owner_node_id
from graphrun.versions
where versions.kind = 'waitReasons';

-- One row per count of a progress digest.
create view graphrun.progress_reports as
select run_id, from_seq as seq, id as digest, try_cast(body as bigint) as repeats
from graphrun.versions
where kind = 'progressDigests';

-- One row per run whose cancellation was requested.
create view graphrun.cancellations as
select run_id, min(seq) as seq
from base.events
where source = 'graphrun' and type in ('graph.run.cancel_requested', 'graph.run.cancelled')
group by run_id;
