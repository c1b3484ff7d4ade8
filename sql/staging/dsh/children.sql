-- One row per subagent that a session started, or call that may have started one.
create view dsh.child_calls as
with delegations as (
    select * from dsh.calls where kind = 'subagent' or child_source_id is not null
),

-- Later versions name the child in the parent's log.
named as (
    select distinct on (run_id, child_source_id) *
    from (
        select run_id, node_id, attempt, child_source_id, 1 as preference from delegations
        union all
        select run_id, details ->> 'node', (details ->> 'attempt')::integer, details ->> 'child', 2
        from dsh.records
        where type in ('subagent/catalog', 'tool-workflow/agent-start')
    )
    where child_source_id is not null
    order by preference, node_id, attempt
),

-- Otherwise the child is one that names this parent and was created during the call. It need not be in scope.
candidates as (
    select
        call.run_id, node_id, attempt, call.start_seq, child.source_run_id as child_source_id, child.started_at,
        call.label_digest = descriptor.label_digest as has_label
    from delegations as call
    anti join named using (run_id, node_id, attempt)
    join base.runs as parent using (run_id)
    join raw.runs as child
        on child.source = 'dsh' and child.parent_source_id = parent.source_run_id
        and child.started_at >= call.started_at and child.started_at <= coalesce(call.ended_at, 'infinity')
    anti join named as taken on call.run_id = taken.run_id and child.source_run_id = taken.child_source_id
    left join (
        select run_id, arg_max(details ->> 'label', seq) as label_digest
        from raw.events
        where source = 'dsh' and type = 'subagent/descriptor'
        group by run_id
    ) as descriptor on child.run_id = descriptor.run_id
),

-- A matching label decides. Calls that remain equally likely take their children in order.
matched as (
    select distinct run_id, node_id, attempt, child_source_id
    from (
        select *, count(*) over (partition by run_id, child_source_id) as rivals
        from (
            select * from candidates
            qualify coalesce(has_label, false) or not (
                coalesce(bool_or(has_label) over (partition by run_id, child_source_id), false)
                or coalesce(bool_or(has_label) over (partition by run_id, start_seq), false)
            )
        )
    )
    qualify dense_rank() over (partition by run_id, child_source_id order by start_seq) = least(
        dense_rank() over (partition by run_id, start_seq order by started_at, child_source_id), rivals
    )
),

children as (
    select run_id, node_id, attempt, child_source_id from named
    union all
    select * from matched
    union all
    -- A call that failed may have started nothing. Any other has a child, though its log is not here.
    select run_id, node_id, attempt, null
    from delegations
    anti join named using (run_id, node_id, attempt)
    anti join matched using (run_id, node_id, attempt)
    where outcome in ('succeeded', 'running') and lower(tool) <> 'workflow'
)

select
    run_id,
    node_id,
    children.child_source_id,
    if(outcome = 'running' and children.child_source_id is null, 'starting', coalesce(outcome, 'succeeded')) as status,
    started_at,
    ended_at
from children
left join dsh.calls using (run_id, node_id, attempt);
