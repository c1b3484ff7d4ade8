-- The only way to the runs in scope. As written here the scope is the whole lake; `lake/scopes.py` binds these four
-- to the chosen runs, their files alone and an optional seq, and `base.content` to nothing unless content is asked for.

create view base.runs as select * from raw.runs;

create view base.events as select * from raw.events;

create view base.changes as select * from raw.changes;

create view base.content as select * from raw.content;
