-- One row per kind of stored entity that has a name which all sources share. Any other kind keeps its source's name.
create view internal.entity_kinds as
select
    null::varchar as source,
    null::varchar as kind,
    null::varchar as entity,
    null::varchar[] as placeholders  -- Fields that the lake stores as a stand-in, not as the log has them.
where false;
