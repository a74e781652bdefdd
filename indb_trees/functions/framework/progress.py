"""Telling the user how far a job has come."""


class ProgressDisplay:
    """Where a job says how far it has come. This base class shows it to nobody."""

    is_watched = False

    def show(self, unit: str, done: int, total: int, remark: str = "") -> None:
        """Report that so many rounds, trees or other units are done."""
