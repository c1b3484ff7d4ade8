-- One row per version of a node.
create view inspect.node_history as
select * exclude (source) from internal.span_nodes where source = 'inspect';

-- One row per version of a call's attempt.
create view inspect.attempt_history as
select * exclude (source) from internal.span_attempts where source = 'inspect';

-- One row per node that follows a sibling.
create view inspect.implied_edges as
select * exclude (source) from internal.span_edges where source = 'inspect';

-- No rows: these attempts are calls, and the log does not say which of them repeat another.
create view inspect.schedules as
select null::varchar as run_id limit 0;
