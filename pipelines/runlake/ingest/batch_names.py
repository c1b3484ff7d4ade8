"""Give each Inspect task one batch of its own, whatever its log files are called."""

from runlake.ingest.task import Reading, Task
from runlake.lake.scopes import Scoped
from runlake.notices import notice
from runlake.sources.inspect import batch_of_log

_STORED = """
    select task_id.value, any_value(task.value), mode(batch.value)
    from raw.labels as task_id
    join raw.labels as task on task.run_id = task_id.run_id and task.key = 'task'
    join raw.labels as batch on batch.run_id = task_id.run_id and batch.key = 'batch'
    where task_id.key = 'task_id'
    group by task_id.value
"""


def name_batches(task: Task, readings: list[Reading]) -> None:
    """A retry keeps its task's id, and joins that batch. Another task whose log has a batch's name gets a suffix."""
    logs = [reading for reading in readings if reading.log.source == "inspect" and reading.runs]
    if not logs or task.fields.keys() & {"batch", "task", "task_id"}:
        return
    stored = []
    if task.snapshot.of("labels"):
        with Scoped(task.snapshot) as lake:
            stored = lake.execute(_STORED).fetchall()
    batches = {task_id: batch for task_id, _, batch in stored}
    taken = {(name, batch) for _, name, batch in stored}
    for reading in logs:
        labelled = [run.labels for run in reading.runs if "task_id" in run.labels]
        if not labelled:
            continue
        name, task_id, stem = labelled[0]["task"], labelled[0]["task_id"], batch_of_log(reading.log)
        if task_id not in batches:
            batches[task_id] = f"{stem}~{task_id[:8]}" if (name, stem) in taken else stem
            taken.add((name, batches[task_id]))
            why = f'Another log of that name is already batch "{stem}"'
        else:
            why = "It repeats or continues an earlier log"
        if batches[task_id] != stem and any(run.novelty != "known" for run in reading.runs):
            notice(f'{reading.log.path}: {why}, so unless a label says otherwise its batch is "{batches[task_id]}".')
        for labels in labelled:
            labels["batch"] = batches[task_id]
