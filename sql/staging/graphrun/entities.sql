-- One row per version of a GraphRun entity. `kind` is the snapshot's name for its collection.

create schema if not exists graphrun;

create view graphrun.versions as
select * exclude (source) from internal.versions where source = 'graphrun';

-- One row per version that has content, when content is asked for.
create view graphrun.content as
select run_id, seq as from_seq, kind, id, body as whole from base.content where source = 'graphrun';
