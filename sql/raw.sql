-- The stored tables, each with its own grain. Each is a set of Parquet files that a commit record lists.

create schema if not exists raw;
create schema if not exists base;
create schema if not exists internal;

-- One row per run: what reading its log established.
create table raw.runs (
    run_id varchar,  -- The run's id in this lake: the log's own, plus `~<hex>` if another history already had it.
    source varchar,  -- The format of its log.
    source_run_id varchar,  -- The id that the log gives the run.
    history varchar,  -- Eight hex digits that tell apart runs whose logs share an id.
    parent_source_id varchar,  -- The id that the log gives the run's parent.
    started_at timestamp,  -- When the log begins (UTC, like every time here).
    head_seq bigint,  -- The sequence number of the last record loaded.
    head_hash varchar,  -- The hash of that record.
    first_hash varchar,  -- The hash of the first record.
    event_rows bigint,  -- How many rows it has in `raw.events`. A source may fold several records into one.
    projection_digest varchar,  -- The `projectionDigest` at the head, computed before content was withheld.
    integrity varchar,  -- `ok`, or `torn` if the log ended in half a record.
    version integer,  -- The version of the log's format, where a later one replaces an earlier.
    log_bytes bigint,  -- The size of the log.
    content_seq bigint,  -- Content is stored up to this sequence number; 0 if none is.
    path varchar,  -- The file that the log was read from.
    member varchar,  -- Which log of that file, if it holds several.
    fingerprint varchar,  -- Changes whenever that log may have changed.
    loaded_at timestamp,  -- When the load that first met the run began.
    load_order bigint,  -- Its place in that load, where nothing else orders runs.
    part varchar  -- The name of the files that hold its events, changes, content and metrics.
);

-- One row per record of a log.
create table raw.events (
    run_id varchar,
    source varchar,
    seq bigint,  -- The record's sequence number in its run, from 1.
    type varchar,  -- The event type.
    timestamp varchar,  -- The writer's clock.
    hash varchar,  -- The record's hash, which covers all records before it.
    details varchar,  -- The event's details, as JSON.
    envelope varchar  -- The record's other fields, as JSON.
);

-- One row per version of an entity.
create table raw.changes (
    run_id varchar,
    source varchar,
    seq bigint,  -- The event that made this version.
    kind varchar,  -- The source's name for this kind of entity.
    id varchar,  -- The entity's id.
    position integer,  -- Its place among the run's entities of that kind, from 0.
    body varchar  -- The entity as JSON, without content; null if it was removed.
);

-- One row per change or event that had content withheld. Filled only by `ingest --include-content`.
create table raw.content (
    run_id varchar,
    source varchar,
    seq bigint,
    kind varchar,  -- The change's kind, or `event`.
    id varchar,  -- The change's id.
    body varchar  -- The whole entity, or the event's whole envelope, as JSON.
);

-- One row per run and label that was given to it.
create table raw.labels (
    run_id varchar,
    key varchar,  -- The label's name.
    value varchar  -- Its text.
);

-- One row per run and score.
create table raw.scores (
    run_id varchar,
    name varchar,  -- The score's name. `success` decides whether the run did its job.
    value double  -- Its value; null if the cell was empty.
);

-- One row per refused log.
create table raw.rejects (
    path varchar,  -- The file.
    member varchar,
    line bigint,  -- The line at fault, from 1.
    reason varchar,  -- What is wrong. It never quotes the log.
    source varchar,
    source_run_id varchar,
    first_hash varchar,
    started_at timestamp,
    labels varchar,  -- The labels that the run would have had, as JSON.
    fingerprint varchar,
    loaded_at timestamp  -- When the load that refused it began.
);

-- One row per log that has been read and run that it holds, so that it is not read again while it stays as it is.
create table raw.logs (
    path varchar,
    member varchar,
    fingerprint varchar,
    options varchar,  -- The `--map` flags that it was read with.
    with_content boolean,  -- Whether it was read with `--include-content`.
    outcome varchar,  -- `read`, `refused` or `other` (not a run).
    run_id varchar  -- A run that it holds; null if it holds none.
);

-- One row per skill in the inventory of a batch.
create table raw.skills (
    suite varchar,
    batch varchar,
    name varchar,  -- The skill's name.
    folder varchar,  -- The name of its folder.
    version varchar,  -- The version that it declares.
    state varchar,  -- `ok` if its handler may run, `prompt_only` if it has none, else why it may not.
    digest varchar,  -- The digest of its manifest, which covers SKILL.md and the handler.
    description_sha256 varchar,  -- The digest of its SKILL.md.
    capabilities varchar,  -- The most that its handler may ask for.
    signer varchar  -- The fingerprint of the key whose signature holds.
);
