-- Small rules that many views share.

-- Milliseconds from one time to another. Never negative, since a writer's clock can step back.
create macro elapsed_ms(since, until) as
case when until < since then 0 else epoch_ms(until) - epoch_ms(since) end;

-- The mean, added up in sorted order, so that the same values give the same bits however threads divide them.
create macro ordered_mean(value) as
list_avg(list_sort(list(value::double)));

-- The sample standard deviation, likewise.
create macro ordered_sd(value) as
list_stddev_samp(list_sort(list(value::double)));

-- A sum of money, exact whatever the order.
create macro sum_usd(amount) as
sum(try_cast(amount as decimal(30, 14)))::double;

-- Whether a run has all the labels in a JSON object. Only three labels have defaults, which its own map lacks.
create macro internal.has_labels(own_labels, its_suite, its_batch, its_case, wanted_labels) as
list_has_all(
    map_entries(map_concat(own_labels, map {'suite': its_suite, 'batch': its_batch, 'case_id': its_case})),
    map_entries(json_transform(wanted_labels, '"map(varchar, varchar)"'))
);
