-- A lens at summary detail shows groups in place of stored edges. Each row here is a group's node and the one edge
-- that leads to it, from the run unless `from_id` says otherwise. `place` orders them.

-- A key as part of a group's id.
create macro agentprov.safe_id(group_key) as
regexp_replace(group_key, '[^A-Za-z0-9_.:-]', '_', 'g');

-- The first of some names, and how many more there are.
create macro agentprov.first_of(listed) as
listed[1] || if(len(listed) > 1, ' +' || (len(listed) - 1), '');

-- The members of a group's `data` that name its evidence, and lead to it in a lens.
create macro agentprov.with_evidence(facts, refs, of_lens, at_focus) as
json_merge_patch(facts, json_object(
    'drilldown_detail', 'raw', 'drilldown_focus', at_focus, 'drilldown_lens', of_lens, 'evidence_refs', refs[:32],
    'omitted_evidence', greatest(len(refs) - 32, 0)
));

-- One row per group, in any lens. A filter on `lens` spares the work of the others.
create view agentprov.groups as
select *, 'summary' as trust_origin
from (
    select 'default' as lens, * from agentprov.overview_groups
    union all by name
    select 'security' as lens, * from agentprov.risk_groups
    union all by name
    select 'process' as lens, * from agentprov.process_groups
    union all by name
    select 'file-artifact' as lens, * from agentprov.file_groups
    union all by name
    select 'network-egress' as lens, * from agentprov.egress_groups
    union all by name
    select 'agent-intent' as lens, * from agentprov.intent_groups
    union all by name
    select 'trust-origin' as lens, * from agentprov.trust_groups
    union all by name
    select 'sandbox-boundary' as lens, * from agentprov.boundary_groups
    union all by name
    select 'substrate' as lens, * from agentprov.substrate_groups
);
