"""The outcomes of a person or a client stepping in. They say nothing about the skills."""

from skill_nodes.options.outcome import Cause, Outcome, Status

CANCELED = Outcome.interruption("it was canceled", Cause.INTERRUPTION)
HALTED = Outcome.interruption("it was halted by hand", Cause.INTERRUPTION)
RESET = Outcome.interruption("the world was reset", Cause.INTERRUPTION)
LOST = Outcome.interruption("the page was lost during a take-over", Cause.INTERRUPTION)

TAKEN_OVER = Outcome.interruption("taken over", Cause.TAKE_OVER)
HANDED_BACK = Outcome.interruption("handed back", Cause.PERSON)
DEMONSTRATED = Outcome(Status.SUCCEEDED, "demonstrated by hand", cause=Cause.PERSON)
GIVEN_UP = Outcome(Status.FAILED, "given up by hand", cause=Cause.PERSON)


def shutdown_of(node: str) -> Outcome:
    return Outcome.interruption(f"{node} is shutting down", Cause.INTERRUPTION)


def ends_take_over(outcome: Outcome) -> bool:
    """Whether only a run that a person drove can end so."""
    return outcome.cause is Cause.PERSON or outcome == LOST
