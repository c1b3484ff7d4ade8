-- `graph verify`: whether each decision leads on to its risk and its response.

-- One row per decision, risk signal and response.
create view agentprov.policy_faults as
with chain as materialized (
    select concat_ws(' ', from_id, edge_type, to_id) as link
    from agentprov.links
    where contains(edge_type, 'policy') or contains(edge_type, 'risk')
),

event_ids as materialized (
    select id from agentprov.runtime_events
),

actions as (
    select ['audit', 'deny', 'kill', 'quarantine', 'taint', 'export', 'notify'] as valid
)

select 8 as step, position, id, [
    agentprov.fault(
        event_id <> '' and event_id not in (from event_ids),
        'missing_policy_event', concat('event_id ', event_id, ' does not exist')
    ),
    agentprov.fault(
        event_id <> ''
        and concat('runtime_event/', event_id, ' runtime_event_policy_decision policy_decision/', id)
            not in (from chain),
        'missing_policy_decision_edge', 'its event is not linked to it'
    ),
    agentprov.fault(
        session_id <> '' and not is_early and not coalesce(list_contains(session_ids, session_id), false)
        and session_id not in (
            select session_id from agentprov.classed_bindings group by all having arg_max(is_external, position)
        ),
        'missing_policy_session', concat('session_id ', session_id, ' does not exist')
    ),
    agentprov.fault(
        session_id <> '' and concat('policy_decision/', id, ' policy_decision_session ', session_id)
            not in (from chain),
        'missing_policy_session_edge', 'it is not linked to its session'
    )
] || if(decision = 'allow', [], [
    agentprov.fault(
        id not in (select policy_decision_id from agentprov.risk_signals),
        'missing_policy_risk_signal', 'it raised no risk signal'
    ),
    agentprov.fault(
        id not in (select policy_decision_id from agentprov.responses), 'missing_policy_response_action',
        'it has no response'
    ),
    agentprov.fault(
        not is_early and id in (
            select policy_decision_id from agentprov.risk_signals
            where id not in (
                select source_id from agentprov.signals where dimension = 'security' and source_table = 'risk_signals'
            )
        ),
        'missing_policy_unified_signal', 'its risk is not among the security signals'
    )
]) as faults
from agentprov.known_ids cross join agentprov.decisions
union all
select 9, position, id, [
    agentprov.fault(
        policy_decision_id not in (select id from agentprov.decisions),
        'missing_risk_policy_decision', concat('policy_decision_id ', policy_decision_id, ' does not exist')
    ),
    agentprov.fault(
        event_id not in (from event_ids), 'missing_risk_event', concat('event_id ', event_id, ' does not exist')
    ),
    agentprov.fault(
        concat('policy_decision/', policy_decision_id, ' policy_decision_risk_signal risk_signal/', id)
            not in (from chain),
        'missing_risk_signal_edge', 'its decision is not linked to it'
    ),
    agentprov.fault(
        id not in (select risk_signal_id from agentprov.responses), 'missing_risk_response_action', 'it has no response'
    ),
    agentprov.fault(
        not list_contains(valid, recommended_action), 'invalid_risk_recommended_action',
        'it recommends ' || recommended_action
    )
]
from actions cross join agentprov.risk_signals
union all
select 10, response.position, response.id, [
    agentprov.fault(
        signal.id is null, 'missing_response_risk_signal', concat('risk_signal_id ', risk_signal_id, ' does not exist')
    ),
    agentprov.fault(
        response.policy_decision_id not in (select id from agentprov.decisions),
        'missing_response_policy_decision',
        concat('policy_decision_id ', response.policy_decision_id, ' does not exist')
    ),
    agentprov.fault(
        signal.policy_decision_id <> response.policy_decision_id,
        'response_risk_policy_mismatch', 'its risk comes from another decision'
    ),
    agentprov.fault(
        concat('risk_signal/', risk_signal_id, ' risk_signal_response_action response_action/', response.id)
            not in (from chain),
        'missing_response_action_edge', 'its risk is not linked to it'
    ),
    agentprov.fault(
        not list_contains(valid, action_type), 'invalid_response_action_type', 'its action is ' || action_type
    ),
    agentprov.fault(target_type = '' or target_id = '', 'missing_response_target', 'it has no target'),
    agentprov.fault(
        status not in ('recorded', 'pending', 'running', 'succeeded', 'failed', 'skipped'),
        'invalid_response_status', 'its status is ' || status
    )
]
from actions cross join agentprov.responses as response
left join agentprov.risk_signals as signal on signal.id = risk_signal_id;
