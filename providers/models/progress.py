from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Is told a stage, the bytes done in it, and their total if that is known."""
