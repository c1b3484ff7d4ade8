-- The walk of `graph explain`, for the one run in scope. A command makes `edge_packs` a table first.

-- One row per node of a table and edge at it, with the `other` end. Only the packs that name one are unpacked.
create macro agentprov.edges_around(nodes) as table
with naming as (
    select * from agentprov.edge_packs where list_has_any(names, (select list(node) from query_table(nodes)))
)

select *
from (select *, unnest([from_id, to_id]) as node, unnest([to_id, from_id]) as other from agentprov.edges_in('naming'))
join query_table(nodes) using (node);

-- One row per node within some levels of a start, whichever way the edges point, with its turn in a breadth-first
-- walk. Each node costs an edge, so the walk keeps no more of them than `most` edges could reach.
-- Edges of one time go by their type if `by_type`, and then in the bundle's order.
create macro agentprov.walk(from_node, levels, most, by_type) as table
with recursive reached (node, level, turn, finder_turn) using key (node) as (
    select from_node::varchar, 0, 1::bigint, 0::bigint
    union all
    select other, level + 1, next_turn, finder_turn
    from (
        with frontier as (
            select * from reached where level < levels and (select count(*) from recurring.reached) <= most
        )

        select
            other,
            level,
            min(turn) as finder_turn,
            row_number() over (order by min((turn, created_at, if(by_type, edge_type, ''), position))) as next_turn
        from agentprov.edges_around('frontier')
        where other not in (select node from recurring.reached)
        group by other, level
    )
    where next_turn + (select count(*) from recurring.reached) <= most + 1
)

select * from reached;

-- One row per edge of the first `most` that a walk meets, in that order. `walked` is a table of what `walk` gave.
create macro agentprov.walk_edges(walked, levels, most, by_type) as table
with expanded as (
    -- A walk that was cut short had met enough edges once it found its last node.
    select * from query_table(walked)
    qualify if(count(*) over () > most, (level, turn) <= max((level - 1, finder_turn)) over (), level < levels)
),

met as (
    select
        from_id, to_id, edge_type, source_event_id,
        min({level: level, turn: turn, created_at: created_at, position: position, rollout_id: rollout_id}) as first
    from agentprov.edges_around('expanded')
    group by all
)

select first.rollout_id, from_id, to_id, edge_type, source_event_id, first.created_at
from met
order by first.level, first.turn, first.created_at, if(by_type, edge_type, ''), first.position
limit most;

-- One row per edge into or out of a node.
create macro agentprov.edges_at(of_node, by_type) as table
with naming as (
    select * from agentprov.edge_packs where list_contains(names, of_node)
)

select rollout_id, from_id, to_id, edge_type, source_event_id, created_at, position
from agentprov.edges_in('naming')
where from_id = of_node or to_id = of_node
order by created_at, if(by_type, edge_type, ''), position;
