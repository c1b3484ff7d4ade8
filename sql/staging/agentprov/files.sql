-- What each attempt did to files, from the bundle alone and against the attempt's own base. Null means unknown.

-- One row per attempt: where its changes are known from, if from anywhere.
create view agentprov.attempt_bases as
with held as (
    select run_id, snapshot_id, count(*) as files from agentprov.base_files group by all
),

omitted as (
    select run_id, ref as snapshot_id, list(name) as paths from agentprov.omitted_content
    where kind = 'snapshot_file'
    group by all
),

snapshots as (
    select run_id, id as snapshot_id, max(file_count) as file_count from agentprov.snapshots group by all
)

select
    tried.*,
    strategy = 'zero-sdk-record' as is_recording,
    compared.hash as comparison,
    is_recording or comparison is not null as has_changes,
    file_count,
    coalesce(omitted.paths, []) as omitted_paths,  -- Files of its base that were too large to export.
    coalesce(coalesce(files, 0) + len(omitted_paths) >= file_count, false) as has_whole_base
from agentprov.fork_attempts as tried
left join agentprov.compared_attempts as compared on tried.run_id = compared.run_id and tried.id = compared.attempt_id
left join held on tried.run_id = held.run_id and tried.snapshot_id = held.snapshot_id
left join omitted on tried.run_id = omitted.run_id and tried.snapshot_id = omitted.snapshot_id
left join snapshots on tried.run_id = snapshots.run_id and tried.snapshot_id = snapshots.snapshot_id;

-- One row per attempt and file that it changed.
create view agentprov.changed_files as
with recorded as (
    select run_id, tool_call_id, coalesce(workspace_path, path) as path, min(created_at) as changed_at
    from agentprov.runtime_events
    where source = 'record_file_diff'
    group by all
),

compared as (
    select * exclude (position) rename (attempt_id as id, hash as comparison) from agentprov.compared_files
),

touched as (
    select
        tried.*,
        path,
        changed_at,
        -- Upstream compares a folder as it last was, which says nothing of an earlier recording in it.
        tried.position = max(tried.position) over (partition by run_id, workspace_digest, path) as is_last_there
    from agentprov.attempt_bases as tried
    join recorded using (run_id, tool_call_id)
    where is_recording
    union all by name
    select tried.*, path, true as is_last_there
    from agentprov.attempt_bases as tried
    join compared using (run_id, id, comparison)
    where not is_recording
),

written as (
    select * from agentprov.written_files
    qualify row_number() over (partition by run_id, rollout_id, path order by stored_at desc, position) = 1
),

sides as (
    select
        run_id,
        id as attempt_id,
        touched.position,
        tool_call_id,
        path,
        changed_at,
        case
            when before.sha256 is not null or list_contains(omitted_paths, path) then true
            when has_whole_base then false
            else compared.base_exists
        end as existed,
        coalesce(before.sha256, compared.base_sha256) as old_sha256,
        coalesce(before.bytes, compared.base_bytes) as old_bytes,
        before.text as base_text,
        -- A file that changed and was not there before must be there now.
        coalesce(written.file_exists, if(is_last_there, compared.next_exists, null), nullif(not existed, false))
            as remains,
        coalesce(written.sha256, if(is_last_there, compared.next_sha256, null)) as new_sha256,
        coalesce(written.bytes, if(is_last_there, compared.next_bytes, null)) as new_bytes,
        written.text as next_text,
        if(is_last_there, compared.unified_diff, null) as recorded_diff
    from touched
    left join agentprov.base_files as before using (run_id, snapshot_id, path)
    left join written using (run_id, rollout_id, path)
    left join compared using (run_id, id, comparison, path)
)

select
    run_id,
    attempt_id,
    position,
    tool_call_id,
    changed_at,
    path,
    case when not remains then 'deleted' when not existed then 'created' when existed and remains then 'modified' end
        as change_type,
    existed as base_exists,
    remains as next_exists,
    if(not existed, 'missing', old_sha256) as base_sha256,
    if(not remains, 'missing', new_sha256) as next_sha256,
    if(not existed, 0, old_bytes) as base_bytes,
    if(not remains, 0, new_bytes) as next_bytes,
    if(not existed, '', base_text) as base_text,
    if(not remains, '', next_text) as next_text,
    recorded_diff
from sides;

-- One row per attempt and file that it changed.
create view agentprov.file_changes as
select
    run_id,
    nullif(tool_call_id, '') as call_id,
    attempt_id as node_id,
    path,
    change_type as change,
    try_cast(changed_at as timestamp) as changed_at
from agentprov.changed_files;
