-- One row per node and skill that its definition declares.
create view graphrun.skill_uses as
select run_id, id as node_id, unnest(body ->> '$.skills[*]') as name, 'declared' as usage
from graphrun.versions
where kind = 'definitionNodes' and to_seq is null;
