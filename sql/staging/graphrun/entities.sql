-- One row per version of a GraphRun entity. `kind` is the snapshot's name for its collection.

create schema if not exists graphrun;

create view graphrun.versions as
select * exclude (source) from internal.versions where source = 'graphrun';

-- One row per version that has content, when content is asked for.
create view graphrun.content as
select run_id, seq as from_seq, kind, id, body as whole from base.content where source = 'graphrun';

-- One row per version of an entity, under the name that all sources give its kind.
create view graphrun.entity_versions as
select
    run_id,
    coalesce(map {
        'agents': 'agent', 'artifacts': 'artifact', 'attempts': 'attempt', 'authority': 'writer',
        'budgetReserved': 'budget_reserved', 'budgetUsed': 'budget', 'definitionEdges': 'edge',
        'definitionNodes': 'node_definition', 'effects': 'effect', 'fenceCounters': 'fence', 'handoffs': 'handoff',
        'humanTasks': 'human_task', 'iterationFrames': 'loop_pass', 'loopDecisionCache': 'loop_decision',
        'loopStates': 'loop', 'messageConsumers': 'message_consumer', 'messages': 'message', 'nodeStates': 'node',
        'producerLeases': 'producer_lease', 'progressDigests': 'progress', 'requestCache': 'request',
        'subgraphRuns': 'child_call', 'timers': 'timer', 'waitReasons': 'wait'
    }[kind], kind) as entity,
    nullif(id, '') as id,
    from_seq,
    to_seq,
    -- The lake stores a stand-in for `eventHead`, which changes at every event.
    case when kind = 'authority' then json_merge_patch(body, '{"eventHead": null}')::varchar else body end as body
from graphrun.versions;
