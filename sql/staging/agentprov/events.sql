-- One row per event of a bundle, with what the reader took from its payload: see `sources/agentprov/payloads.py`.
create view agentprov.runtime_events as
with stored as (
    select
        run_id,
        seq,
        kept.type,
        kept.timestamp,
        json_transform(whole.body, '{"payload": "varchar", "command": "varchar"}') as content,
        json_transform(details, '{
            "id": "varchar", "session_id": "varchar", "tool_call_id": "varchar", "process_id": "varchar",
            "snapshot_id": "varchar", "raw_event_id": "varchar", "correlation_method": "varchar",
            "correlation_confidence": "double", "container_id": "varchar", "cgroup_id": "varchar", "pid": "bigint",
            "tgid": "bigint", "ppid": "bigint", "source": "varchar", "payload": "varchar", "command": "varchar",
            "program": "varchar", "path": "varchar", "workspace_path": "varchar", "destination": "varchar",
            "address": "varchar", "verdict": "varchar", "severity": "varchar", "schema_error": "varchar",
            "sample": "json", "has_process_identity": "boolean", "attempt_ids": "varchar[]"
        }') as fact
    from base.events as kept
    left join (select * from base.content where source = 'agentprov' and kind = 'event') as whole using (run_id, seq)
    where kept.source = 'agentprov' and details is not null
)

select
    run_id,
    seq,
    coalesce(fact.id, '') as id,
    coalesce(fact.session_id, '') as session_id,
    coalesce(fact.tool_call_id, '') as tool_call_id,
    coalesce(fact.process_id, '') as process_id,
    coalesce(fact.snapshot_id, '') as snapshot_id,
    coalesce(fact.raw_event_id, '') as raw_event_id,
    coalesce(fact.correlation_method, '') as correlation_method,
    coalesce(fact.correlation_confidence, 0) as correlation_confidence,
    coalesce(fact.container_id, '') as container_id,
    coalesce(fact.cgroup_id, '') as cgroup_id,
    coalesce(fact.pid, 0) as pid,
    coalesce(fact.tgid, 0) as tgid,
    coalesce(fact.ppid, 0) as ppid,
    coalesce(fact.source, '') as source,
    type as event_type,
    coalesce(content.payload, fact.payload, '') as payload,
    timestamp as created_at,
    coalesce(content.command, fact.command, '') as command,
    coalesce(fact.path, '') as path,
    coalesce(fact.destination, '') as destination,
    fact.address,
    fact.workspace_path,
    fact.program,
    fact.verdict,
    fact.severity,
    fact.schema_error,
    fact.sample,
    coalesce(fact.has_process_identity, false) as has_process_identity,
    fact.attempt_ids
from stored;

-- A destination without its brackets and its port.
create macro agentprov.host_of(place) as
lower(regexp_replace(regexp_replace(trim(place), '^\[(.*)\](:\d+)?$', '\1'), '^([^:]*):[^:]*$', '\1'));

-- Where a host is: `loopback`, `private` (the metadata service too) or `public`; null if none is named.
create macro agentprov.reach_of(host) as
case
    when regexp_full_match(host, '(::ffff:)?127(\.\d+){3}|::1|localhost') then 'loopback'
    when regexp_full_match(
        host,
        '(::ffff:)?(169\.254\.169\.254|(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01]))\.\d+\.\d+)|f[cd][0-9a-f]{2}:.*'
    ) then 'private'
    when host <> '' then 'public'
end;

-- Whether a path looks like that of a secret.
create macro agentprov.is_secret(file_path) as
regexp_matches(lower(file_path), '\.ssh|\.aws|credential|secret|token');

-- One row per event, with the classes that lenses and risk counts put it in.
create view agentprov.classed_events as
with placed as (
    select
        run_id, seq, id, event_type, source, tool_call_id, process_id, pid, tgid, ppid, created_at, command, program,
        container_id, cgroup_id, path, workspace_path, destination, verdict, severity,
        event_type in (
            'network_connect', 'metadata_ip', 'private_cidr', 'dns_query', 'tls_write', 'tls_read'
        ) as is_network,
        case when destination <> '' then agentprov.reach_of(agentprov.host_of(destination)) end as reach
    from agentprov.runtime_events
)

select
    * exclude (verdict, severity),
    'runtime_event/' || id as node_id,
    case
        when event_type in ('metadata_ip', 'private_cidr') then if(reach = 'loopback', null, 'high')
        when event_type in ('secret_path', 'abnormal_process_tree', 'setuid', 'setgid', 'ptrace') then 'high'
        when event_type in ('file_rename', 'file_unlink') then 'medium'
    end as risk,
    event_type in (
        'setuid', 'setgid', 'ptrace', 'abnormal_process_tree', 'file_rename', 'file_unlink', 'metadata_ip',
        'private_cidr'
    ) as is_boundary,
    case event_type
        when 'secret_path' then true
        when 'file_open' then agentprov.is_secret(path)
        else false
    end as is_source,
    reach is distinct from 'loopback' and coalesce(
        event_type in ('metadata_ip', 'private_cidr', 'network_deny', 'egress_deny')
        or event_type in ('network_connect', 'tls_write')
        and (reach = 'private' or verdict in ('deny', 'quarantine', 'kill') or severity in ('high', 'critical')),
        false
    ) as is_sink,
    risk is not null or is_network or is_boundary or is_source or event_type in (
        'execve', 'file_write', 'file_create', 'file_modify', 'artifact_export', 'tool_call', 'llm_call', 'llm_intent',
        'process_start'
    ) as is_notable
from placed;

-- One row per event. The bundle's own are followed by its export, and by what is known of its signature.
create view agentprov.events as
with calls as (
    select run_id, id as call_id, any_value(nullif(attempt_id, '')) as attempt_id from agentprov.calls group by all
)

select
    stored.run_id,
    seq,
    try_cast(timestamp as timestamp) as timestamp,
    type,
    attempt_id as node_id,
    attempt_id,
    hash,
    details::json as details
from base.events as stored
left join calls on stored.run_id = calls.run_id and call_id = (details ->> 'tool_call_id')
where source = 'agentprov';

-- One row per risk signal, and per risky event that raised none.
create view agentprov.risks as
with risky as (
    select run_id, id as event_id, seq, event_type, tool_call_id, risk, created_at
    from agentprov.classed_events
    where risk is not null
)

select
    run_id,
    coalesce(signal.id, event_id) as risk_id,
    seq,
    nullif(coalesce(signal.tool_call_id, risky.tool_call_id), '') as call_id,
    coalesce(rule_id, signal_type, event_type) as rule,
    case
        when signal.severity in ('high', 'critical') or risk = 'high' then 'high'
        when signal.severity = 'medium' or risk = 'medium' then 'medium'
        else 'low'
    end as severity,
    decision,
    try_cast(coalesce(risky.created_at, signal.created_at) as timestamp) as raised_at
from agentprov.risk_signals as signal
full join risky using (run_id, event_id)
left join (
    select run_id, id as policy_decision_id, rule_id, decision from agentprov.decisions
) using (run_id, policy_decision_id);
