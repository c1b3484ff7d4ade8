-- The debugger's lenses of an evidence run are those of `graph lens`.
-- One row per run and lens, and per link or thing in a lens.

create schema if not exists debugger;

-- One row per evidence run and lens.
create view debugger.run_lenses_of_agentprov as
select run_id, lens, if(lens = 'default', 'overview', replace(lens, '-', ' ')) as title, position
from agentprov.bundles
join agentprov.lenses on bundles.is_later or not lenses.is_later;

-- One row per node that is a risk. An attempt that was found clean, or never judged, is none.
create view debugger.evidence_risks as
with rated as (
    select run_id, node_id, risk from agentprov.classed_events
    union all
    select run_id, id, risk from agentprov.row_nodes
    union all
    select run_id, id, risk from agentprov.groups
    union all
    select run_id, id, risk from agentprov.flow_groups
)

select run_id, node_id, min(risk) as risk from rated where risk not in ('clean', 'unknown') group by all;

-- One row per lens, detail and edge, with its repeats merged. The taint lens also has the flows that only runlake's
-- rules find.
create view debugger.evidence_links as
with every_group as (
    select * from agentprov.groups
),

every_role as materialized (
    select * from agentprov.node_roles
),

expanded as (
    select
        run_id, from_id, to_id, edge_type, derived, derivation_rule, any_value(tail_lenses) as tail_lenses,
        any_value(head_lenses) as head_lenses, max(confidence) as confidence, count(*) as times, min(rank) as rank
    from agentprov.ranked_edges('expanded', 'every_role')
    group by all
),

details as (
    select lens, 'expanded' as detail from agentprov.lenses
    union all
    select lens, 'summary' from agentprov.lenses where not has_summary
),

in_each as (
    select * from expanded cross join details
),

every_lens as (
    select 'summary' as detail, 1 as times, * from agentprov.summary_edges('every_group')
    union all by name
    select * from agentprov.shown_edges('in_each')
    union all by name
    select
        'data-flow-taint' as lens, 'expanded' as detail, run_id, from_id, to_id, derivation_rule, 1 as times,
        'possible_sensitive_data_flow' as edge_type, true as derived, sink_seq as rank
    from agentprov.wider_flows
)

select
    run_id, lens, detail, from_id as from_node_id, to_id as to_node_id, edge_type as kind, derived as is_derived,
    derivation_rule as rule, confidence, times, rank
from every_lens
semi join debugger.run_lenses using (run_id, lens);

-- One row per line that a page draws. Where there are too many, those at a risk are kept first.
create view debugger.lens_links_of_agentprov as
select
    merged.* exclude (rank),
    count(*) over sort as out_of,
    row_number() over (
        sort order by coalesce(tail.risk, head.risk) is null, rank, from_node_id, to_node_id, kind, rule
    ) as position
from debugger.evidence_links as merged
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
    select * from agentprov.groups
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
