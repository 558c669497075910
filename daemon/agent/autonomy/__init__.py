"""Coming to trust an agent: shadow mode, replaying a job, and saving its plan as a procedure."""
