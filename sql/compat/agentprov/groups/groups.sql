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

-- One row per group of a lens.
create macro agentprov.groups(of_lens) as table
select *, 'summary' as trust_origin
from (
    select * from agentprov.overview_groups where of_lens = 'default'
    union all by name
    select * from agentprov.risk_groups where of_lens = 'security'
    union all by name
    select * from agentprov.process_groups where of_lens = 'process'
    union all by name
    select * from agentprov.file_groups where of_lens = 'file-artifact'
    union all by name
    select * from agentprov.egress_groups where of_lens = 'network-egress'
    union all by name
    select * from agentprov.intent_groups where of_lens = 'agent-intent'
    union all by name
    select * from agentprov.trust_groups where of_lens = 'trust-origin'
    union all by name
    select * from agentprov.boundary_groups where of_lens = 'sandbox-boundary'
);
