-- One row per call of a skill.
create view dsh.skill_uses as
select run_id, node_id, regexp_replace(name, '^skill:', '') as name, 'called' as usage
from dsh.node_history
where kind = 'skill' and to_seq is null;
