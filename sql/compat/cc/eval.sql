-- One row per run: upstream's twelve metrics, under its names and in its order.
create view cc.metrics as
select
    run_id,
    {
        'terminalSuccess': terminal_success,
        'acceptedAttempts': accepted_attempts,
        'duplicateAttempts': duplicate_attempts,
        'duplicateWorkRatio': duplicate_work_ratio,
        'messageVisibilityRate': message_visibility_rate,
        'handoffCompletionRate': handoff_completion_rate,
        'custodyCommitRate': custody_commit_rate,
        'criticalPathUtilization': critical_path_utilization,
        'totalWorkMs': total_work_ms,
        'criticalPathMs': critical_path_ms,
        'deadlocked': deadlocked,
        'reconciliationRequired': reconciliation_required
    } as metrics
from raw.run_metrics;

-- One row per run: the report of `cc team graph eval`, and our own metrics.
create view cc.evaluations as
select
    run_id,
    integrity,
    internal.signature_of(source, first_hash, head_hash) as signature,
    role,
    status,
    {
        'schema': 'chainlesschain.graph-eval/v1',
        'runId': source_run_id,
        'revisionDigest': revision_digest,
        'projectionDigest': projection_digest,
        'metrics': upstream.metrics
    } as report,
    ours as metrics,
    scored.scores
from base.runs
join raw.run_metrics as facts using (run_id)
join cc.metrics as upstream using (run_id)
join run_metrics as ours using (run_id)
left join (
    select run_id, map_from_entries(list_sort(list((name, value)))) as scores from raw.scores group by run_id
) as scored using (run_id);
