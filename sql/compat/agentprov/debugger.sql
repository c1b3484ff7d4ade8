-- The debugger's lenses of an evidence run are those of `graph lens`. A lens is a macro's constant, hence the lists.

create schema if not exists debugger;

-- One row per evidence run and lens.
create view debugger.run_lenses_of_agentprov as
select run_id, lens, if(lens = 'default', 'overview', replace(lens, '-', ' ')) as title, position
from agentprov.bundles
cross join agentprov.lenses;

-- One row per group, in any lens.
create view debugger.evidence_groups as
select 'default' as lens, * from agentprov.groups('default')
union all
select 'security' as lens, * from agentprov.groups('security')
union all
select 'process' as lens, * from agentprov.groups('process')
union all
select 'file-artifact' as lens, * from agentprov.groups('file-artifact')
union all
select 'network-egress' as lens, * from agentprov.groups('network-egress')
union all
select 'agent-intent' as lens, * from agentprov.groups('agent-intent')
union all
select 'trust-origin' as lens, * from agentprov.groups('trust-origin')
union all
select 'sandbox-boundary' as lens, * from agentprov.groups('sandbox-boundary');

-- One row per node that is a risk. An attempt that was found clean, or never judged, is none.
create view debugger.evidence_risks as
with rated as (
    select run_id, node_id, risk from agentprov.classed_events
    union all
    select run_id, id, risk from agentprov.row_nodes
    union all
    select run_id, id, risk from debugger.evidence_groups
    union all
    select run_id, id, risk from agentprov.flow_groups
)

select run_id, node_id, min(risk) as risk from rated where risk not in ('clean', 'unknown') group by all;

-- One row per edge of a lens at either detail. The taint lens also has the flows that only runlake's rules find.
create macro debugger.evidence_lens(of_lens) as table
with own_groups as (
    select * from debugger.evidence_groups where lens = of_lens
),

both_details as (
    select 'summary' as detail, * from agentprov.summary_edges(of_lens, 'own_groups')
    union all by name
    select 'expanded' as detail, * from agentprov.kept_edges(of_lens, 'expanded')
    union all by name
    select
        'expanded' as detail, run_id, from_id, to_id, 'possible_sensitive_data_flow' as edge_type, true as derived,
        derivation_rule, sink_seq as rank
    from agentprov.wider_flows
    where of_lens = 'data-flow-taint'
)

select run_id, of_lens as lens, detail, from_id, to_id, edge_type, derived, derivation_rule, confidence, rank
from both_details;

-- One row per line that a page draws. Where there are too many, those at a risk are kept first.
create view debugger.lens_links_of_agentprov as
with every_lens as (
    select * from debugger.evidence_lens('default')
    union all
    select * from debugger.evidence_lens('security')
    union all
    select * from debugger.evidence_lens('process')
    union all
    select * from debugger.evidence_lens('file-artifact')
    union all
    select * from debugger.evidence_lens('network-egress')
    union all
    select * from debugger.evidence_lens('data-flow-taint')
    union all
    select * from debugger.evidence_lens('agent-intent')
    union all
    select * from debugger.evidence_lens('trust-origin')
    union all
    select * from debugger.evidence_lens('sandbox-boundary')
),

merged as (
    select
        run_id, lens, detail, from_id as from_node_id, to_id as to_node_id, edge_type as kind, derived as is_derived,
        derivation_rule as rule, max(confidence) as confidence, count(*) as times, min(rank) as rank
    from every_lens
    group by all
)

select
    merged.* exclude (rank),
    count(*) over sort as out_of,
    row_number() over (
        sort order by coalesce(tail.risk, head.risk) is null, rank, from_node_id, to_node_id, kind, rule
    ) as position
from merged
left join debugger.evidence_risks as tail on merged.run_id = tail.run_id and from_node_id = tail.node_id
left join debugger.evidence_risks as head on merged.run_id = head.run_id and to_node_id = head.node_id
window sort as (partition by merged.run_id, lens, detail, is_derived)
qualify position <= debugger.most_lens_links(is_derived);

-- One row per end of those lines. Where a command is withheld, the id names its node.
create view debugger.lens_things_of_agentprov as
with ends as (
    select run_id, unnest([from_node_id, to_node_id]) as id from debugger.lens_links
),

every_group as (
    select * from debugger.evidence_groups
),

described as (
    select * exclude (risk) rename (id as node_id) from agentprov.described_nodes('ends', 'every_group')
)

select
    run_id,
    node_id,
    kind,
    nullif(subtype, '') as subtype,
    case
        when kind = 'runtime_process' and (not is_known or label = '[withheld]')
            then replace(node_id[17:], '/', ' ')
        when label in ('', '[withheld]') then node_id
        else label
    end as label,
    risk,
    trust_origin,
    seq,
    nullif(list_filter(
        [data ->> 'path', data ->> 'destination'] || (data ->> '$.sensitive_paths[*]') || (data ->> '$.destinations[*]'),
        lambda place: place <> ''
    ), []) as places,
    data ->> 'drilldown_lens' as opens_lens,
    json_merge_patch(data, '{
        "drilldown_lens": null, "drilldown_detail": null, "drilldown_focus": null, "evidence_refs": null,
        "omitted_evidence": null, "path": null, "destination": null, "sensitive_paths": null, "destinations": null
    }') as details
from described
left join debugger.evidence_risks using (run_id, node_id)
left join (select run_id, node_id, min(seq) as seq from agentprov.classed_events group by all) using (run_id, node_id);
