-- One row, or none if the node is not in the run: `blockedRoot` of `cc team graph inspect --blocked-root`.
create macro cc.blocked_root(of_run, of_node) as table
with recursive links as materialized (
    select node_id, blocked_by from nodes where run_id = of_run
),

-- `using key` keeps a node's first visit only, so the chain ends where it would repeat.
chain (node_id, blocked_by, place) using key (node_id) as (
    select node_id, blocked_by, 1 from links where node_id = of_node
    union all
    select links.node_id, links.blocked_by, place + 1
    from chain
    join links on chain.blocked_by = links.node_id
    where links.node_id not in (select node_id from recurring.chain)
)

select arg_max(node_id, place) as root, list(node_id order by place) as chain from chain having count(*) > 0;

-- One row per task node or artifact that differs between two runs in scope: the lists of `cc team graph diff`.
create macro cc.diff(from_run, to_run) as table
with compared as (
    select run_id, 'nodes' as section, id, node as value from cc.task_nodes
    union all
    select run_id, 'artifacts', id, body -> 'digest' from cc.entities where kind = 'artifacts'
)

select
    section,
    id,
    any_value(value) filter (where run_id = from_run) as before,
    any_value(value) filter (where run_id = to_run) as after
from compared
group by section, id
having before::varchar is distinct from after::varchar
order by section, id;

-- One row per graph record of a stored run after a seq, whatever the scope.
create macro cc.later_records(of_run, after_seq) as table
select seq from raw.events where run_id = of_run and seq > after_seq and type like 'graph.%';
