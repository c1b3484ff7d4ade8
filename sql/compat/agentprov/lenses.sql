-- The lenses of `agentprov graph lens`. Detail is `summary`, `expanded` or `raw`, and no focus is ''.

-- One row per lens, with upstream's captions.
create view agentprov.lenses as
select * from (values
    (
        1, 'default', 'run_overview',
        ['run overview groups', 'filtered high-value telemetry', 'raw detail for full graph']
    ),
    (
        2, 'security', 'risk_overview',
        ['risk rule groups', 'policy/risk/response path on focus', 'high-risk runtime events']
    ),
    (
        3, 'process', 'process_groups',
        ['process groups by tool_call', 'event bursts', 'raw detail for full process tree']
    ),
    (4, 'file-artifact', 'file_groups', ['file path groups', 'artifact lineage', 'raw detail for individual files']),
    (
        5, 'network-egress', 'egress_map',
        ['network_connect', 'metadata_ip', 'private_cidr', 'dns_query', 'tls_read/write']
    ),
    (
        6, 'data-flow-taint', 'source_to_sink',
        ['secret/file source events', 'network sink events', 'derived possible_sensitive_data_flow']
    ),
    (7, 'agent-intent', 'intent_to_action', ['llm_call', 'llm_intent_caused', 'tool_call edges']),
    (8, 'trust-origin', 'origin_overlay', ['trust_origin annotations', 'agent/tool/artifact nodes']),
    (9, 'sandbox-boundary', 'boundary_map', ['boundary/tamper/privilege events', 'snapshot/attempt edges'])
) as lenses (position, lens, layout_hint, lens_rules);

-- One row per known node: whether it draws its edges into a lens, keeps them at less than raw detail, or moves them
-- to the front.
create macro agentprov.node_roles(of_lens) as table
select
    run_id,
    node_id,
    true as is_event,
    is_notable,
    case of_lens
        when 'security' then risk is not null
        when 'network-egress' then is_network
        when 'data-flow-taint' then is_source or is_sink
        when 'sandbox-boundary' then is_boundary
        else false
    end as is_in_lens,
    false as is_urgent
from agentprov.classed_events
union all
select
    run_id,
    id,
    false,
    kind <> 'runtime_process',
    case of_lens
        when 'security' then kind in ('policy_decision', 'risk_signal', 'response_action')
        when 'process' then kind = 'process'
        when 'file-artifact' then kind = 'artifact'
        when 'agent-intent' then kind = 'tool_call'
        when 'trust-origin' then trust_origin is not null
        else false
    end,
    kind in ('artifact', 'policy_decision', 'risk_signal', 'response_action')
from agentprov.row_nodes;

-- Whether an edge's type alone moves it to the front.
create macro agentprov.is_urgent_type(of_type) as
regexp_matches(of_type, 'policy|risk|response|artifact|taint|data_flow|file|llm_');

-- One row per edge that a lens shows at summary detail: those to its groups, or else its flows.
create macro agentprov.summary_edges(of_lens, lens_groups) as table
select
    run_id,
    edge_id as id,
    coalesce(from_id, 'run/' || source_run_id) as from_id,
    grouped.id as to_id,
    edge_type,
    null::varchar as source_event_id,
    null::varchar as created_at,
    false as derived,
    null::varchar as derivation_rule,
    null::double as confidence,
    edge_refs as evidence_refs,
    edge_data as data,
    row_number() over (order by not agentprov.is_urgent_type(edge_type), place) as rank
from query_table(lens_groups) as grouped
join base.runs using (run_id)
union all by name
select * rename (position as rank), true as derived
from agentprov.derived_edges(of_lens, 'summary')
where of_lens = 'data-flow-taint';

-- One row per stored or derived edge that a lens keeps, whatever the focus.
create macro agentprov.kept_edges(of_lens, at_detail) as table
with roles as materialized (
    select * from agentprov.node_roles(of_lens) where at_detail <> 'raw' or is_in_lens or is_urgent
),

candidates as (
    select * exclude (rollout_id), false as derived from agentprov.graph_edges
    union all by name
    select *, true as derived from agentprov.derived_edges(of_lens, at_detail)
)

select
    edge.* exclude (position),
    position + if(derived, 1 << 30, 0) + if(
        derived or tail.is_urgent or head.is_urgent or agentprov.is_urgent_type(edge_type), 0, 1::bigint << 32
    ) as rank
from candidates as edge
left join roles as tail on edge.run_id = tail.run_id and from_id = tail.node_id
left join roles as head on edge.run_id = head.run_id and to_id = head.node_id
where (
    at_detail = 'raw'
    or derived
    or edge_type in (
        'runtime_tool_call_process', 'runtime_tool_call_file', 'runtime_process_file', 'runtime_attempt_file',
        'llm_call', 'llm_intent_caused', 'attempt_snapshot', 'snapshot_parent', 'promotion_winner'
    )
    or if(
        tail.is_event or head.is_event,
        (tail.is_event and tail.is_notable) or (head.is_event and head.is_notable),
        tail.is_notable or head.is_notable
    )
    or regexp_matches(edge_type, 'policy|risk|response|artifact')
) and (
    tail.is_in_lens or head.is_in_lens or case of_lens
        when 'default' then true
        when 'security' then regexp_matches(edge_type, 'policy|risk|response')
        when 'process' then contains(edge_type, 'process')
            or starts_with(from_id, 'runtime_process/') or starts_with(to_id, 'runtime_process/')
        when 'file-artifact' then regexp_matches(edge_type, 'file|artifact')
            or starts_with(from_id, 'workspace_file/') or starts_with(to_id, 'workspace_file/')
        when 'network-egress' then regexp_matches(edge_type, 'network|egress|llm_call')
        when 'data-flow-taint' then derived
        when 'agent-intent' then regexp_matches(edge_type, 'llm_|tool_call')
        when 'sandbox-boundary' then regexp_matches(edge_type, 'snapshot|attempt')
    end
);

-- One row per kept edge with an end that contains the focus, and per edge of a risk chain that goes on from an edge
-- before it.
create macro agentprov.focused_edges(of_lens, at_detail, at_focus) as table
with recursive near as materialized (
    select
        *,
        rank % (1::bigint << 32) as turn,
        contains(from_id, at_focus) or contains(to_id, at_focus) as is_at_focus
    from agentprov.kept_edges(of_lens, at_detail)
    where is_at_focus or edge_type in (
        'runtime_event_policy_decision', 'policy_decision_risk_signal', 'risk_signal_response_action'
    )
),

chains as materialized (
    select run_id, turn, unnest([from_id, to_id]) as node, from_id, to_id from near where not is_at_focus
),

reached (run_id, turn, node) as (
    select run_id, turn, unnest([from_id, to_id]) from near where is_at_focus
    union
    select chains.run_id, chains.turn, unnest([from_id, to_id])
    from reached
    join chains using (run_id, node)
    where reached.turn < chains.turn
)

select * exclude (turn, is_at_focus) from near semi join reached using (run_id, turn);

-- One row per edge of an evidence run in a lens, such as `lens_edges('security', 'expanded', '')`. `derived` tells an
-- inference from an observation, and `rank` is the order in which `graph lens --limit` keeps edges.
create macro lens_edges(of_lens, at_detail, at_focus) as table
with lens_groups as (
    select * from agentprov.groups(of_lens)
)

select * from agentprov.summary_edges(of_lens, 'lens_groups') where at_detail = 'summary' and at_focus = ''
union all by name
select * from agentprov.kept_edges(of_lens, at_detail) where at_detail <> 'summary' and at_focus = ''
union all by name
select * from agentprov.focused_edges(of_lens, at_detail, at_focus) where at_focus <> '';

-- One row per end of those edges, with its `kind`, `label`, `risk`, `trust_origin` and `data`.
create macro lens_nodes(of_lens, at_detail, at_focus) as table
with ends as (
    select run_id, unnest([from_id, to_id]) as id from lens_edges(of_lens, at_detail, at_focus)
),

node_groups as (
    select * from agentprov.groups(of_lens)
)

select * from agentprov.described_nodes('ends', 'node_groups');

-- One row per run: how much there is for a lens to show.
create view agentprov.graph_sizes as
with counted as (
    select run_id, 1 as events, 1 as nodes, 0 as edges from agentprov.classed_events
    union all
    select run_id, 0, 1, 0 from agentprov.row_nodes
    union all
    select run_id, 0, 0, edge_count from agentprov.bundles
)

select run_id, sum(events)::bigint as events, sum(nodes)::bigint as nodes, sum(edges)::bigint as edges
from counted
group by run_id;
