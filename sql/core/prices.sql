-- The `[prices]` of runlake.toml apply when a query runs, so a corrected price needs no new load.

-- One row per priced model, in US dollars per million tokens. `lake/scopes.py` binds it to the user's table.
create table internal.prices (
    pattern varchar,  -- A model's name, with or without its provider. `*` stands for any text.
    input_usd double,
    output_usd double,
    cached_input_usd double,
    cache_write_usd double
);

-- A model's row of `internal.prices`: an exact name before any pattern, and a longer one before a shorter.
create macro internal.price_of(of_provider, of_model) as
(
    select arg_max(price, (not contains(pattern, '*'), length(pattern), pattern))
    from internal.prices as price
    where list_bool_or(list_transform(
        [of_model, of_provider || '/' || of_model, string_split(of_model, '/')[-1]],
        lambda spelling: regexp_full_match(spelling, replace(regexp_escape(pattern), '\*', '.*'), 'i')
    ))
);

-- What tokens cost at a price. Cached tokens without a price of their own cost as much as other input.
create macro internal.cost_at(rates, read_tokens, from_cache, to_cache, written_tokens) as
(
    (read_tokens - least(read_tokens, coalesce(from_cache, 0) + coalesce(to_cache, 0))) * rates.input_usd
    + coalesce(from_cache, 0) * coalesce(rates.cached_input_usd, rates.input_usd)
    + coalesce(to_cache, 0) * coalesce(rates.cache_write_usd, rates.input_usd)
    + written_tokens * rates.output_usd
) / 1e6;

-- One row per run whose log leaves calls without a cost, if the user's prices cover them all.
create view internal.priced_runs as
with by_model as (
    select run_id, logged_cost_usd, unnest(unpriced_usage, recursive := true) from raw.run_metrics
),

costed as (
    select
        run_id,
        logged_cost_usd,
        internal.cost_at(rates, input_tokens, cached_input_tokens, cache_write_tokens, output_tokens) as cost_usd
    from (select *, internal.price_of(provider, model) as rates from by_model)
)

select run_id, sum_usd(cost_usd) + coalesce(any_value(logged_cost_usd), 0) as priced_usd
from costed
group by run_id
having count(cost_usd) = count(*);
