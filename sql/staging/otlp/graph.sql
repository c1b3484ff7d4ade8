-- One row per version of a node.
create view otlp.node_history as
select * exclude (source) from internal.span_nodes where source = 'otlp';

-- One row per version of a call's attempt.
create view otlp.attempt_history as
select * exclude (source) from internal.span_attempts where source = 'otlp';

-- One row per node that follows a sibling.
create view otlp.implied_edges as
select * exclude (source) from internal.span_edges where source = 'otlp';

-- No rows: these attempts are calls, and the log does not say which of them repeat another.
create view otlp.schedules as
select null::varchar as run_id limit 0;
