-- What the checks of `graph verify` share. Each check has one row per subject, with a list of its faults.

-- A fault, if a condition holds.
create macro agentprov.fault(is_broken, of_kind, words) as
case when is_broken then {severity: 'error', kind: of_kind, message: words} end;

-- The same, for what does not fail a run.
create macro agentprov.doubt(is_broken, of_kind, words) as
case when is_broken then {severity: 'warning', kind: of_kind, message: words} end;

-- One row: the ids of each short table.
create view agentprov.known_ids as
select
    is_early,
    (select list(id) from agentprov.snapshots) as snapshot_ids,
    (select list(id) from agentprov.sessions) as session_ids,
    (select list(id) from agentprov.rollouts) as rollout_ids,
    (select list(id) from agentprov.fork_attempts) as attempt_ids,
    (select list(id) from agentprov.calls) as call_ids,
    (select list(id) from agentprov.processes) as process_ids
from agentprov.bundles;

-- The fault of a reference that leads nowhere. An empty one is no reference.
create macro agentprov.missing(of_table, wanted, among) as
agentprov.fault(
    wanted <> '' and not coalesce(list_contains(among, wanted), false),
    'missing_' || of_table,
    concat(of_table, '_id ', wanted, ' does not exist')
);

-- One row per binding, and whether it stands for something outside upstream's own rows.
create view agentprov.classed_bindings as
select
    *,
    container_id <> '' or cgroup_id <> '' or root_pid <> 0 or pid <> 0 or binding_source in (
        'external_telemetry', 'telemetry_bind', 'phase1_accept', 'harness_tool_call_scope'
    ) as is_external
from agentprov.bindings;
