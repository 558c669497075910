"""What every subject stands on: the record, the gate and the executor."""
