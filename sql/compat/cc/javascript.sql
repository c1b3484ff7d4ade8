-- JavaScript's habits with JSON, which the shape of upstream's answers depends on.

create schema if not exists cc;

-- `value || fallback`.
create macro cc.or_else(value, fallback) as
if(value::varchar not in ('null', 'false', '0', '""'), value::varchar, fallback::varchar);

-- An object from names and JSON texts. A missing value leaves its key out; a JSON null keeps it.
create macro cc.object(names, members) as
concat('{', list_aggregate(list_transform(
    members::varchar[], lambda member, place: '"' || names[place] || '":' || member
), 'string_agg', ','), '}');

-- An object without one member, and with another's value repeated last under a new name.
create macro cc.redacted(entity, hidden, reference, digest) as
json_merge_patch(entity, json_object(hidden::varchar, null, reference::varchar, json_extract(entity, digest::varchar)));
