-- A row of a score table is a finished run of which only the scores are known. Those are in `raw.scores`.

create schema if not exists score_table;

-- One row per run.
create view score_table.run_history as
select
    run_id,
    seq as from_seq,
    type as status,
    true as finished,
    (type = 'scored')::integer as completed,
    try_cast(timestamp as timestamp) as started_at
from base.events
where source = 'score_table';

-- One row per run.
create view score_table.run_kinds as
select run_id, 'root' as role from base.runs where source = 'score_table';

-- One row per run: its row of the table.
create view score_table.events as
select run_id, seq, try_cast(timestamp as timestamp) as timestamp, type, hash
from base.events
where source = 'score_table';
