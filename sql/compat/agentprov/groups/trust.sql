-- The groups of the `trust-origin` lens.

-- One row per origin of trust.
create view agentprov.trust_groups as
with by_kind as (
    select run_id, trust_origin as origin, kind, list(id) as ids
    from agentprov.row_nodes
    where trust_origin is not null
    group by all
),

gathered as (
    select run_id, origin, list(kind order by len(ids) desc, kind) as kinds, list_sort(flatten(list(ids))) as refs
    from by_kind
    group by all
)

select
    run_id,
    [origin] as place,
    'trust_group/' || origin as id,
    'trust_group' as kind,
    origin as subtype,
    concat(replace(origin, '_', ' '), ': ', len(refs)) as label,
    agentprov.with_evidence(
        json_object('count', len(refs), 'origin', origin, 'top_kinds', kinds[:6]), refs, 'trust-origin', refs[1]
    ) as data,
    'summary-trust-' || origin as edge_id,
    'run_trust_group' as edge_type,
    refs[:32] as edge_refs
from gathered;
