-- One row per node of a run, as it stood after the event with this sequence number.
create macro nodes_at(of_run, at_seq) as table
select * exclude (from_seq, to_seq)
from node_history
where run_id = of_run and from_seq <= at_seq and (to_seq is null or at_seq < to_seq)
order by position;
