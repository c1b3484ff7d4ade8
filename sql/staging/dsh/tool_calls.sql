-- One row per tool call of a session, and per file that it changed.

-- What the ending of a tool call means for it.
create macro dsh.outcome_of_ending(call_ending, call_error_code) as
case
    when call_ending = 'ok' then 'succeeded'
    when call_ending is null then 'running'
    when call_ending in ('background', 'lost') or call_error_code = 'TOOL_OUTCOME_UNKNOWN' then 'unknown'
    when call_error_code like 'ABORTED%' then 'cancelled'
    else 'failed'
end;

-- One row per call of a tool. One that repeats a failed call is the next attempt of that call's node.
create view dsh.calls as
with starts as (
    select
        run_id, seq, logged_at,
        unnest(json_transform(details, '{
            "node": "varchar", "attempt": "integer", "position": "integer", "parent": "varchar", "stage": "bigint",
            "call": "varchar", "tool": "varchar", "kind": "varchar", "subject": "varchar", "label": "varchar",
            "inside": "varchar"
        }'))
    from dsh.records
    where type in ('tool/call', 'tool/code-dispatch-start', 'tool/ptc-dispatch-start')
),

results as (
    select
        run_id, seq, logged_at,
        unnest(json_transform(details, '{
            "node": "varchar", "attempt": "integer", "ending": "varchar", "code": "varchar", "exit_code": "bigint",
            "child": "varchar"
        }'))
    from dsh.records
    where type in ('tool/result', 'tool/code-dispatch', 'tool/ptc-dispatch')
),

jobs as (
    select
        run_id, seq,
        unnest(json_transform(details, '{
            "node": "varchar", "attempt": "integer", "ending": "varchar", "exit_code": "bigint"
        }'))
    from dsh.records
    where type = 'job/settled'
)

select
    run_id,
    node as node_id,
    attempt,
    position,
    parent as caller_node_id,  -- The step, or the `run_code` call, that made this attempt.
    stage,
    "call" as call_id,
    inside as parent_call_id,
    tool,
    kind,  -- `tool`, `test`, `code`, `plan`, `skill` or `subagent`.
    subject,  -- The skill's name, or the file to edit.
    label as label_digest,  -- The digest of a subagent's description.
    child as child_source_id,
    starts.seq as start_seq,
    results.seq as end_seq,
    jobs.seq as settled_seq,  -- The event that ended a command which outlived its call.
    starts.logged_at as started_at,
    results.logged_at as ended_at,
    results.ending as first_ending,  -- `ending`, as the call's result had it.
    coalesce(
        jobs.ending, results.ending
    ) as ending,  -- `ok`, `error` (flagged by DSH), `exit`, `signal`, `timeout`, `background` or `lost`.
    code as error_code,
    coalesce(jobs.exit_code, results.exit_code) as exit_code,
    dsh.outcome_of_ending(coalesce(jobs.ending, results.ending), code) as outcome
from starts
left join results using (run_id, node, attempt)
left join jobs using (run_id, node, attempt);

-- The same calls, in the shape that all sources share.
create view dsh.tool_calls as
select
    run_id,
    call_id,
    node_id,
    parent_call_id,
    tool,
    case when ending = 'ok' then 'ok' when ending <> 'background' then 'error' else 'running' end as status,
    exit_code,
    kind = 'test' as is_test,
    started_at,
    ended_at
from dsh.calls;

-- One row per file that a successful edit changed.
create view dsh.file_changes as
with edits as (
    select run_id, call_id, node_id, ended_at, details
    from dsh.calls
    join (select run_id, seq as end_seq, details from dsh.records) using (run_id, end_seq)
    where kind = 'code' and ending = 'ok'
)

select
    run_id, call_id, node_id, ended_at as changed_at,
    unnest(json_transform(details -> 'files', '[{"path": "varchar", "change": "varchar"}]'), recursive := true)
from edits;
