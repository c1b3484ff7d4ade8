-- The groups of the `file-artifact` lens.

-- One row per file of the workspace that was read or written, with its category.
create view agentprov.touched_files as
select
    run_id,
    path,
    case
        when regexp_matches(lower(path), 'node_modules/|\.venv/|site-packages/|__pycache__/|\.cache/')
            then 'dependency_cache'
        when regexp_matches(lower(path), '^(dist|build)/|\.(pyc|egg|whl|so)$') then 'build_artifact'
        when agentprov.is_secret(path) or ends_with(lower(path), '.env') then 'secret_or_config'
        when regexp_matches(lower(path), '\.(py|go|js|ts|tsx|java|rs|md)$') then 'source'
        else 'other'
    end as category
from (select distinct run_id, workspace_path as path from agentprov.classed_events where workspace_path <> '');

-- One row per category of file.
create view agentprov.file_groups as
select
    run_id,
    [
        list_position(['source', 'build_artifact', 'dependency_cache', 'secret_or_config', 'other'], category)::varchar
    ] as place,
    'file_group/' || category as id,
    'file_group' as kind,
    category as subtype,
    concat(replace(category, '_', ' '), ': ', count(*)) as label,
    if(category = 'secret_or_config', 'high', null) as risk,
    json_object(
        'category', category, 'count', count(*), 'drilldown_detail', 'raw', 'drilldown_lens', 'file-artifact'
    ) as data,
    'summary-file-' || category as edge_id,
    'run_file_group' as edge_type,
    json_object('category', category, 'count', count(*)) as edge_data
from agentprov.touched_files
group by run_id, category;
