"""The one exception that people are meant to see."""


class Refusal(Exception):
    """An expected failure. The message is one line that names the cause and the mend.

    `code` is a stable snake_case word for programs, such as `unknown_name`. Any other exception
    is our own bug.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
