"""`plan`, `run` and `reconcile`: check a file of tasks, execute it, and record that as one run."""
