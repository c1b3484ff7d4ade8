-- The kernel's contract, checked over each run's whole history. A rule needs the fields that it speaks of, so a source
-- without leases, caps or policies breaks none. A message holds ids and numbers, and no free text from a log.

-- One row per run that a kernel wrote, known by a graph that can be sealed.
create view internal.audited_runs as
select distinct run_id from run_history where phase is not null;

-- One row per run: how much of it the audit can see.
create view internal.audit_coverage as
select
    run_id,
    integrity,
    run_id in (select run_id from internal.audited_runs) as is_audited,
    run_id in (select run_id from run_history) as has_state,
    run_id in (select run_id from internal.forks) as is_fork
from base.runs;

-- One row per breach of the kernel's contract.
create view violations as
with tries as materialized (
    select
        run_id, attempt_id, from_seq, to_seq, position, node_id, iteration, outcome, lease_id, fence, updated_at, turns,
        tokens, cost_usd, writer_id, generation, is_unsettled, has_evidence,
        least(expires_at, enforced_expiry) as lease_end,
        lag(outcome) over attempt as was,
        lag(fence) over attempt as previous_fence,
        lag(least(expires_at, enforced_expiry)) over attempt as previous_lease_end,
        row_number() over attempt = 1 as is_new,
        outcome = 'succeeded' and was is distinct from 'succeeded' as is_acceptance
    from attempt_history
    join internal.attempt_claims using (run_id, attempt_id, from_seq)
    window attempt as (partition by run_id, attempt_id order by from_seq)
),

states as materialized (
    select run_id, node_id, from_seq, to_seq, kind, status, join_mode, quorum, accepted_attempt_id
    from node_history
    semi join internal.audited_runs using (run_id)
),

outputs as materialized (
    select run_id, effect_id, from_seq, to_seq, position, node_id, status, idempotency_key from effect_history
),

writers as materialized (
    select * from writer_history
),

-- Fences only rise.
fences as (
    select
        run_id, seq, if(kind = 'node', holder_id, null) as node_id, coalesce(lease_id, holder_id) as entity_id, fence,
        max(fence) over earlier as highest,
        -- A lease keeps its fence when it is released, and a counter is only stored when it changes.
        kind = 'producer' as must_exceed
    from (select * from fence_history qualify lease_id is null or seq = min(seq) over (partition by run_id, lease_id))
    window earlier as (
        partition by run_id, kind, holder_id order by seq, fence rows between unbounded preceding and 1 preceding
    )
    union all
    select run_id, from_seq, node_id, attempt_id, fence, max(fence) over earlier, true
    from tries
    where is_new
    window earlier as (
        partition by run_id, node_id order by from_seq, position rows between unbounded preceding and 1 preceding
    )
    union all
    select run_id, from_seq, node_id, attempt_id, fence, previous_fence, false from tries where fence < previous_fence
),

-- One row per result, with the attempt as it stood when the result was taken.
results as (
    select
        run_id, from_seq as seq, node_id, 'attempt' as kind, attempt_id as entity_id, fence, generation,
        coalesce(was, 'running') as holder_was, updated_at > least(lease_end, previous_lease_end) as is_late,
        false as is_mismatched
    from tries
    where is_acceptance
    union all
    select
        acts.run_id, seq, node_id, kind, entity_id, acts.fence, generation,
        -- An attempt may end in the very event that records its last act.
        coalesce(if(from_seq = seq, coalesce(was, outcome), outcome), 'absent'), acted_at > lease_end,
        acts.lease_id <> tries.lease_id or acts.fence <> tries.fence
    from internal.leased_acts as acts
    left join tries
        on acts.run_id = tries.run_id and acts.attempt_id = tries.attempt_id
        and internal.holds_at(from_seq, to_seq, seq)
),

issued as (
    select run_id, node_id, from_seq as seq, max(fence) over (partition by run_id, node_id order by from_seq) as newest
    from tries
    where is_new
),

judged_results as materialized (
    select results.*, newest
    from results
    asof left join issued
        on results.run_id = issued.run_id and results.node_id = issued.node_id and results.seq >= issued.seq
),

-- A subgraph node starts without an attempt, so a node's own state counts too.
starts as (
    select run_id, node_id, from_seq as seq from tries where is_new
    union
    select run_id, node_id, from_seq
    from states
    qualify status in ('running', 'waiting_human', 'succeeded')
        and lag(status) over (partition by run_id, node_id order by from_seq) = 'pending'
),

readiness as (
    select
        starts.run_id, starts.node_id, seq,
        count(*) filter (where internal.satisfies(parent.status, condition)) as met,
        internal.dependencies_needed(any_value(node.join_mode), any_value(node.quorum), count(*)) as needed,
        min(dependency_id) filter (where internal.satisfies(parent.status, condition) is not true) as unmet_id
    from starts
    join internal.dependencies as links
        on starts.run_id = links.run_id and starts.node_id = links.node_id and since_seq <= seq and not undoes
    join states as node
        on starts.run_id = node.run_id and starts.node_id = node.node_id
        and internal.holds_at(node.from_seq, node.to_seq, seq)
    left join states as parent
        on starts.run_id = parent.run_id and dependency_id = parent.node_id
        and internal.holds_at(parent.from_seq, parent.to_seq, seq)
    group by starts.run_id, starts.node_id, seq
),

-- What the run says it used, and what its attempts add up to: either may break a cap.
spending as (
    select
        run_id, from_seq, to_seq, unnest(['turns', 'tokens', 'cost_usd', 'wall_ms', 'spawn_count']) as resource,
        unnest([turns, tokens, cost_usd, wall_ms, spawn_count]) as used
    from (
        select * from budget_history
        union all by name
        select
            run_id, from_seq, sum(turns) over so_far as turns, sum(tokens) over so_far as tokens,
            sum(cost_usd) over so_far as cost_usd
        from tries
        where to_seq is null
        window so_far as (partition by run_id order by from_seq)
    )
),

successes as materialized (
    select run_id, from_seq, to_seq, phase from run_history where success = 1 and phase is not null
),

-- Usage is known only once it is spent. A writer that says in the same record that a cap was passed has kept the
-- contract, so long as it starts nothing more and does not succeed.
overruns as (
    select
        run_id, resource, used, cap, greatest(spending.from_seq, caps.from_seq) as since,
        least(spending.to_seq, caps.to_seq, 1e18) as until
    from spending
    join cap_history as caps using (run_id, resource)
    -- Sums of money differ in their last bits with the order of adding.
    where used > cap * (1 + 1e-9) and since < until
),

owned_up as (
    select run_id, seq as since from base.events where contains(details, '"overBudget"')
),

goings_on as (
    select run_id, from_seq as seq from tries where is_new
    union all
    select run_id, from_seq from successes
),

loose_ends (run_id, node_id, kind, entity_id, status, from_seq, to_seq) as (
    select run_id, node_id, 'Attempt', attempt_id, outcome, from_seq, to_seq from tries where is_unsettled
    union all
    select run_id, node_id, 'Node', node_id, status, from_seq, to_seq
    from states
    where status not in ('succeeded', 'skipped')
    union all
    select run_id, node_id, 'Effect', effect_id, status, from_seq, to_seq
    from outputs
    where status in ('started', 'unknown')
    union all
    select run_id, node_id, 'Human task', human_task_id, status, from_seq, to_seq
    from human_task_history
    where status in ('open', 'claimed')
    union all
    select run_id, null, 'Message', message_id, status, from_seq, to_seq
    from message_history
    where status in ('admitted', 'delivered', 'read')
),

-- Everything that names a writer, to be held against the one in charge.
stamps as (
    select run_id, from_seq as seq, node_id, attempt_id as entity_id, 'Attempt began' as what, writer_id, generation
    from tries
    where is_new
    union all
    select run_id, from_seq, node_id, attempt_id, 'Attempt was accepted', writer_id, generation
    from tries
    where is_acceptance
    union all
    select run_id, seq, null, writer_id, 'Record was written', writer_id, generation from internal.stray_records
),

found (run_id, rule, seq, node_id, entity_id, message) as (
    select
        run_id, 'fence_regressed', seq, node_id, entity_id, format('Fence {} follows fence {}.', fence, highest)
    from fences
    where fence < highest or fence = highest and must_exceed

    union all
    select
        run_id, 'stale_lease', seq, node_id, entity_id,
        format('The {} was accepted {}.', kind, case
            when holder_was <> 'running' then 'from an attempt that was ' || holder_was
            when is_late then 'after its lease had run out'
            when is_mismatched then 'under a lease that its attempt does not hold'
            else format('at fence {}, after fence {} was issued', fence, newest)
        end)
    from judged_results
    where holder_was <> 'running' or is_late or is_mismatched or fence < newest

    union all
    select
        run_id, 'double_accept', from_seq, node_id, attempt_id,
        format('Attempt {} was already accepted for this node and pass.', first_value(attempt_id) over pass)
    from tries
    where is_acceptance
    window pass as (partition by run_id, node_id, iteration order by from_seq, position)
    qualify row_number() over pass > 1

    union all
    select
        run_id, 'duplicate_effect', from_seq, node_id, effect_id,
        format('Effect {} was already committed under the same idempotency key.', first_value(effect_id) over same_key)
    from (
        select *
        from outputs
        qualify status in ('committed', 'compensated') and coalesce(
            lag(status) over (partition by run_id, effect_id order by from_seq) not in ('committed', 'compensated'),
            true
        )
    )
    where idempotency_key is not null
    window same_key as (partition by run_id, idempotency_key order by from_seq, position)
    qualify row_number() over same_key > 1

    union all
    select
        run_id, 'early_start', seq, node_id, node_id,
        format('It started with {} of the {} dependencies that it needs; {} did not allow it.', met, needed, unmet_id)
    from readiness
    where met < needed

    union all
    select
        run_id, 'over_budget', since, null, resource,
        format('The run used {:.15g} {}, over its cap of {:.15g}.', used, resource, cap)
    from overruns
    where not exists (from owned_up where owned_up.run_id = overruns.run_id and owned_up.since = overruns.since)
        or exists (from goings_on where goings_on.run_id = overruns.run_id and seq >= since and seq < until)

    union all
    select
        run_id, 'over_budget', from_seq, node_id, loop_id,
        format('The loop began pass {}, over its limit of {}.', tries.iteration + 1, max_iterations)
    from (select run_id, loop_id, max_iterations, unnest(node_ids) as node_id from loops)
    join tries using (run_id, node_id)
    where is_new and tries.iteration >= max_iterations

    union all
    select run_id, 'unsettled_success', from_seq, null, run_id, 'The run succeeded before its graph was sealed.'
    from successes
    where phase <> 'sealed'

    union all
    select
        run_id, 'unsettled_success', greatest(successes.from_seq, loose_ends.from_seq), node_id, entity_id,
        format('{} was {} when the run succeeded.', kind, status)
    from loose_ends
    join successes using (run_id)
    where greatest(successes.from_seq, loose_ends.from_seq) < least(successes.to_seq, loose_ends.to_seq, 1e18)

    union all
    select run_id, 'missing_evidence', from_seq, node_id, attempt_id, 'The attempt was accepted without evidence.'
    from tries
    where outcome = 'succeeded' and not has_evidence

    union all
    select
        run_id, 'missing_evidence', from_seq, node_id, node_id,
        'The node succeeded without an accepted attempt or child run.'
    from states
    anti join (
        select run_id, node_id from tries where outcome = 'succeeded' and to_seq is null
        union all
        select run_id, node_id from child_calls where status = 'succeeded'
    ) using (run_id, node_id)
    where status = 'succeeded'

    union all
    select
        run_id, 'forbidden_sink', seq, node_id, entity_id,
        format('The {} reached {}, which its data policy does not allow.', kind, sinks[1])
    from data_flows
    where len(list_filter(allowed_sinks, lambda allowed: list_bool_or(list_transform(
        sinks, lambda sink: sink = allowed or ends_with(allowed, '*') and starts_with(sink, allowed[:-2])
    )))) = 0

    union all
    select
        run_id, 'writer_conflict', from_seq, null, writer_id,
        format(
            'It wrote as generation {}, after {} had written as generation {}.',
            generation, lag(writer_id) over turns, lag(generation) over turns
        )
    from writers
    window turns as (partition by run_id order by from_seq)
    qualify generation < lag(generation) over turns
        or generation = lag(generation) over turns and writer_id <> lag(writer_id) over turns

    union all
    select
        run_id, 'writer_conflict', seq, node_id, entity_id,
        format(
            '{} under {} (generation {}) while {} (generation {}) held the run.',
            what, stamps.writer_id, stamps.generation, writers.writer_id, writers.generation
        )
    from stamps
    join writers using (run_id)
    where internal.holds_at(from_seq, to_seq, seq)
        and (stamps.writer_id <> writers.writer_id or stamps.generation <> writers.generation)
)

select
    run_id,
    rule,  -- The rule that was broken, such as `stale_lease` or `duplicate_effect`.
    seq,  -- The first event at which it was.
    node_id,  -- The node concerned, if one is.
    entity_id,  -- The attempt, effect, message, artifact, node, resource or writer at fault.
    message  -- What happened.
from found
qualify row_number() over (partition by run_id, rule, entity_id order by seq, message) = 1
order by run_id, seq, rule, entity_id;
