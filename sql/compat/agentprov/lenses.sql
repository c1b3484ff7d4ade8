-- The lenses of `agentprov graph lens`. Detail is `summary`, `expanded` or `raw`, and no focus is ''.

-- One row per lens, with upstream's captions for the nine that every version has.
create view agentprov.lenses as
select
    *,
    position > 9 as is_later,
    lens not in ('orchestration', 'intent') as has_summary,  -- Without one, that detail shows the expanded edges.
    agentprov.has_flows(lens) as has_flows
from (values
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
    (9, 'sandbox-boundary', 'boundary_map', ['boundary/tamper/privilege events', 'snapshot/attempt edges']),
    (10, 'orchestration', 'agent_team', ['agent_* edges', 'agents', 'refused tool calls']),
    (11, 'intent', 'declared_to_observed', ['intent_* edges', 'agent_spawn', 'agent_message', 'agent_tool_call']),
    (12, 'substrate', 'producer_to_scope', ['producer, workload, cgroup and scope groups', 'sessions and processes'])
) as lenses (position, lens, layout_hint, lens_rules);

-- One row per known node: the lenses that it draws its edges into, whether it keeps them at less than raw detail, and
-- whether it moves them to the front.
create view agentprov.node_roles as
select
    run_id,
    node_id,
    true as is_event,
    is_notable,
    [
        if(risk is not null, 'security', null), if(is_network, 'network-egress', null),
        if(is_source or is_sink, 'data-flow-taint', null), if(is_boundary, 'sandbox-boundary', null)
    ] as lenses,
    false as is_urgent
from agentprov.classed_events
union all
select
    run_id,
    id,
    false,
    kind <> 'runtime_process',
    [
        case
            when kind in ('policy_decision', 'risk_signal', 'response_action') then 'security'
            when kind = 'process' then 'process'
            when kind = 'artifact' then 'file-artifact'
            when kind = 'tool_call' then 'agent-intent'
        end,
        if(trust_origin is not null, 'trust-origin', null),
        if(kind = 'agent' or (kind = 'tool_call' and subtype in ('denied', 'refused', 'rejected')), 'orchestration', null)
    ],
    kind in ('artifact', 'policy_decision', 'risk_signal', 'response_action')
from agentprov.row_nodes;

-- Whether an edge's type alone moves it to the front.
create macro agentprov.is_urgent_type(of_type) as
regexp_matches(of_type, 'policy|risk|response|artifact|taint|data_flow|file|llm_');

-- One row per lens and edge that it shows at summary detail: those to its groups, or else its flows.
create macro agentprov.summary_edges(lens_groups) as table
select
    lens,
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
    row_number() over (partition by lens order by not agentprov.is_urgent_type(edge_type), place) as rank
from query_table(lens_groups) as grouped
join base.runs using (run_id)
union all by name
select 'data-flow-taint' as lens, * rename (position as rank), true as derived from agentprov.derived_edges('summary');

-- One row per stored or derived edge that a level of detail keeps. `roles` is a table of `node_roles`.
create macro agentprov.ranked_edges(at_detail, roles) as table
with candidates as (
    select * exclude (rollout_id), false as derived from agentprov.graph_edges
    union all by name
    select *, true as derived from agentprov.derived_edges(at_detail)
)

select
    edge.* exclude (position),
    position + if(derived, 1 << 30, 0) + if(
        derived or tail.is_urgent or head.is_urgent or agentprov.is_urgent_type(edge_type), 0, 1::bigint << 32
    ) as rank,
    tail.lenses as tail_lenses,
    head.lenses as head_lenses
from candidates as edge
left join query_table(roles) as tail on edge.run_id = tail.run_id and from_id = tail.node_id
left join query_table(roles) as head on edge.run_id = head.run_id and to_id = head.node_id
where at_detail = 'raw'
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
    or regexp_matches(edge_type, 'policy|risk|response|artifact|^(agent|intent|llm)_');

-- One row per row of `offered` that its lens shows. That is a table of `ranked_edges` with a column `lens`.
create macro agentprov.shown_edges(offered) as table
select * exclude (tail_lenses, head_lenses)
from query_table(offered)
where (not derived or agentprov.has_flows(lens))
    -- Later versions record what a model asked for, and no longer guess it from the order of events.
    and not (
        lens = 'agent-intent'
        and run_id in (select run_id from agentprov.bundles where is_later)
        and (starts_with(edge_type, 'runtime_') or edge_type = 'llm_intent_caused')
    )
    and (list_contains(tail_lenses, lens) or list_contains(head_lenses, lens) or case lens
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
        when 'orchestration' then starts_with(edge_type, 'agent_')
        when 'intent' then regexp_matches(edge_type, '^intent_|^agent_(spawn|message|tool_call)$')
        when 'substrate' then regexp_matches(edge_type, '^(attempt|tool_call)_session$|tool_call_process$|_observed$')
    end);

-- One row per stored or derived edge that a lens keeps, whatever the focus.
create macro agentprov.kept_edges(of_lens, at_detail) as table
with deciding as materialized (
    select * from agentprov.node_roles where at_detail <> 'raw' or is_urgent or list_contains(lenses, of_lens)
),

ranked as (
    select *, of_lens as lens from agentprov.ranked_edges(at_detail, 'deciding')
)

select * exclude (lens) from agentprov.shown_edges('ranked');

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
    select * from agentprov.groups where lens = of_lens
),

grouping_lens as (
    select lens from agentprov.lenses where lens = of_lens and has_summary and at_detail = 'summary'
)

select * exclude (lens) from agentprov.summary_edges('lens_groups') where lens in (from grouping_lens) and at_focus = ''
union all by name
select * from agentprov.kept_edges(of_lens, at_detail) where not exists (from grouping_lens) and at_focus = ''
union all by name
select * from agentprov.focused_edges(of_lens, at_detail, at_focus) where at_focus <> '';

-- One row per end of those edges, with its `kind`, `label`, `risk`, `trust_origin` and `data`.
create macro lens_nodes(of_lens, at_detail, at_focus) as table
with ends as (
    select run_id, unnest([from_id, to_id]) as id from lens_edges(of_lens, at_detail, at_focus)
),

node_groups as (
    select * from agentprov.groups where lens = of_lens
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
