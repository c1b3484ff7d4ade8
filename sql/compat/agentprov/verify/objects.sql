-- `graph verify`: whether objects have their bytes and their parents.

-- One row per object.
create view agentprov.object_faults as
with rebuilt as (
    select source_id, digest from agentprov.row_digests where object_type = 'record_manifest'
),

lost_parents as (
    select distinct position
    from (select position, unnest(string_split(parent_hashes, ',')) as hash from agentprov.objects)
    anti join agentprov.objects using (hash)
    where hash <> ''
)

select 21 as step, position, source_id as id, [
    case
        when has_bytes then agentprov.fault(
            not is_json, 'invalid_provenance_object_json', hash || ' is not a JSON object'
        )
        when is_early or hash in (select ref from agentprov.omitted_content)
            then agentprov.doubt(true, 'object_not_exported', concat('the export left out the bytes of ', hash))
        else agentprov.fault(true, 'missing_provenance_object', concat('the bundle lacks the bytes of ', hash))
    end,
    agentprov.fault(
        hash in (select hash from agentprov.blobs where hash <> 'sha256:' || sha256(bytes)),
        'object_hash_mismatch', concat('the stored bytes of ', hash, ' have another hash')
    ),
    -- Recording more into a run outdates its manifest, so only the newest is held to the rows.
    if(
        object_type = 'record_manifest' and is_json and created_at = max(created_at) over (partition by object_type),
        coalesce(
            agentprov.fault(
                rebuilt.digest is null, 'record_manifest_rebuild_failed', 'the rows of its recording are absent'
            ),
            agentprov.fault(rebuilt.digest <> object.digest, 'record_manifest_mismatch', 'it differs from the rows')
        ),
        null
    ),
    agentprov.fault(
        position in (from lost_parents), 'missing_parent_object', concat('a parent of ', hash, ' is absent')
    )
] as faults
from agentprov.known_ids cross join agentprov.objects as object
left join rebuilt using (source_id);
