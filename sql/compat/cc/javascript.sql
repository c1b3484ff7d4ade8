-- JavaScript's habits with JSON, which the shape of upstream's answers depends on.

create schema if not exists cc;

-- `value || fallback`.
create macro cc.or_else(value, fallback) as
case when value is null or value::varchar in ('null', 'false', '0', '""') then fallback::json else value::json end;

-- An object from names and JSON values. A missing value leaves its key out; a JSON null keeps it.
create macro cc.object(names, members) as
to_json(map_from_entries(list_filter(list_zip(names, members), lambda member: member[2] is not null)));

-- An object without one member, and with another's value repeated last under a new name.
create macro cc.redacted(entity, hidden, reference, digest) as
json_merge_patch(entity, json_object(hidden::varchar, null, reference::varchar, json_extract(entity, digest::varchar)));
