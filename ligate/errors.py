"""Errors that say what is wrong, where, and what to do."""


class LigateError(Exception):
    """A failure that Ligate can explain. The command line prints it and exits with 1."""

    def __init__(self, cause: str, remedy: str = "", where: str = "") -> None:
        super().__init__(cause, remedy, where)
        self.cause, self.remedy, self.where = cause, remedy, where

    def __str__(self) -> str:
        place = f"{self.where}: " if self.where else ""
        return f"{place}{self.cause}. {self.remedy}".strip()


class InputError(LigateError):
    """A file or an option that cannot be used. The command line exits with 2."""
