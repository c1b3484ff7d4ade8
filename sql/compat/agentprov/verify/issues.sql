-- The answer of `graph verify`, for the one run in scope.

-- One row per fault, in the order of upstream's checks; runlake's own come last.
create view agentprov.issues as
with subjects as (
    select * from agentprov.structure_faults
    union all select * from agentprov.event_faults
    union all select * from agentprov.policy_faults
    union all select * from agentprov.edge_faults
    union all select * from agentprov.object_faults
    union all select * from agentprov.own_faults
)

select step > 30 as is_own, fault.severity, fault.kind, id, fault.message
from (select *, unnest(faults) as fault, generate_subscripts(faults, 1) as turn from subjects)
where fault is not null
order by step, position, id, turn, fault.message;
