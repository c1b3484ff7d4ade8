-- Taint flows are inferences from the order of events, and are never stored: a secret was read, and later something
-- that could know it went to the network.

-- One row per source and later sink that upstream's rules pair.
create view agentprov.flows as
with sources as (
    select * from agentprov.classed_events where is_source
),

sinks as (
    select * from agentprov.classed_events where is_sink
),

pairs as (
    select sources as source, sinks as sink
    from sources
    join sinks using (run_id, pid)
    where pid <> 0
    union all
    select sources, sinks
    from sources
    join sinks using (run_id)
    where (sources.pid = 0 or sinks.pid = 0) and (
        nullif(sources.process_id, '') = sinks.process_id or nullif(sources.tool_call_id, '') = sinks.tool_call_id
    )
)

select
    source.run_id,
    source.node_id as from_id,
    sink.node_id as to_id,
    case when source.pid = sink.pid then nullif(sink.pid, 0) end as shared_pid,
    case
        when shared_pid is not null then 0.82
        when nullif(source.process_id, '') = sink.process_id then 0.8
        else 0.52
    end::double as confidence,
    if(
        confidence > 0.52, 'dataflow.same_process.secret_to_network.v1', 'dataflow.same_tool_call.risky_egress.v1'
    ) as derivation_rule,
    source.path,
    sink.destination,
    sink.created_at,
    row_number() over (order by source.created_at, sink.created_at, source.seq, sink.seq) as position
from pairs
where source.created_at < sink.created_at;

-- One row per source and later sink that only runlake's rules pair: the sink is in a descendant of the process that
-- read the secret, or it is a public address. Times are compared as times.
create view agentprov.wider_flows as
with recursive parents as materialized (
    select run_id, pid, arg_min(ppid, seq) as ppid
    from agentprov.classed_events
    where pid <> 0 and ppid <> 0
    group by all
),

sources as materialized (
    select run_id, pid, node_id, seq, path, try_cast(created_at as timestamp_ns) as moment
    from agentprov.classed_events
    where is_source and pid <> 0
),

heirs (run_id, reader_pid, pid) as (
    select distinct run_id, pid, pid from sources
    union
    select heirs.run_id, reader_pid, parents.pid
    from heirs
    join parents on heirs.run_id = parents.run_id and heirs.pid = parents.ppid
),

sinks as (
    select run_id, pid, node_id, seq, destination, created_at, is_sink, try_cast(created_at as timestamp_ns) as moment
    from agentprov.classed_events
    where is_sink or (event_type in ('network_connect', 'tls_write') and reach = 'public')
)

select
    sources.run_id,
    sources.node_id as from_id,
    sinks.node_id as to_id,
    concat(
        'runlake.',
        if(sinks.pid = reader_pid, 'same_process', 'parent_to_child'),
        if(is_sink, '.secret_to_network.v1', '.secret_to_public.v1')
    ) as derivation_rule,
    path,
    destination,
    created_at,
    sources.seq as source_seq,
    sinks.seq as sink_seq
from sources
join heirs on sources.run_id = heirs.run_id and sources.pid = reader_pid
join sinks on heirs.run_id = sinks.run_id and heirs.pid = sinks.pid
where sources.moment < sinks.moment and not (is_sink and sinks.pid = reader_pid);

-- One row per pid with flows inside it: a group of sinks, and the derived edge to it.
create view agentprov.flow_groups as
with gathered as (
    select
        run_id,
        shared_pid,
        'dataflow.same_process.secret_to_network.aggregate.v1' as derivation_rule,
        list_sort(list(distinct from_id)) as sources,
        list_sort(list(distinct to_id)) as sinks,
        list_sort(list_distinct(list(nullif(path, '')))) as paths,
        list_sort(list_distinct(list(nullif(destination, '')))) as places,
        max(created_at) as created_at
    from agentprov.flows
    where shared_pid is not null
    group by run_id, shared_pid
)

select
    run_id,
    'egress_group/pid:' || shared_pid as id,
    'egress_group' as kind,
    'risky_egress' as subtype,
    concat('risky egress', ': ' || agentprov.first_of(places)) as label,
    'derived_summary' as trust_origin,
    'high' as risk,
    json_object(
        'confidence', 0.82, 'derivation_rule', derivation_rule, 'destinations', places[:12],
        'evidence_ref_cnt', len(sources) + len(sinks), 'sensitive_paths', paths[:12], 'sink_count', len(sinks),
        'source_count', len(sources)
    ) as data,
    concat('derived/pid:', shared_pid, '_', derivation_rule) as edge_id,
    'runtime_process/pid/' || shared_pid as from_id,
    created_at,
    derivation_rule,
    (sources || sinks)[:80] as edge_refs,
    json_object(
        'destinations', places[:12], 'omitted_evidence', greatest(len(sources) + len(sinks) - 80, 0),
        'sensitive_paths', paths[:12], 'sink_count', len(sinks), 'sink_event_count', len(sinks),
        'source_count', len(sources), 'source_event_count', len(sources)
    ) as edge_data
from gathered;

-- Whether a lens has derived edges.
create macro agentprov.has_flows(of_lens) as
of_lens in ('default', 'security', 'data-flow-taint');

-- One row per derived edge at a level of detail.
create macro agentprov.derived_edges(at_detail) as table
select
    run_id,
    position,
    concat('derived/', from_id, '|', to_id, '|', derivation_rule) as id,
    from_id,
    to_id,
    'possible_sensitive_data_flow' as edge_type,
    created_at,
    derivation_rule,
    confidence,
    [from_id, to_id] as evidence_refs,
    null::json as data
from agentprov.flows
where at_detail <> 'summary'
union all
select
    run_id, row_number() over (order by created_at, edge_id), edge_id, from_id, id,
    'possible_sensitive_data_flow_summary', created_at, derivation_rule, 0.82, edge_refs, edge_data
from agentprov.flow_groups
where at_detail = 'summary';
