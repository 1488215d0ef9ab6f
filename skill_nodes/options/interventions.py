"""The outcomes of a person or a client stepping in. They say nothing about the skills.

Their texts travel as the reasons of leases and are stored in bags, so they must not change.
"""

from skill_nodes.options.outcome import Outcome, Status

CANCELED = Outcome.interruption("it was canceled")
HALTED = Outcome.interruption("it was halted by hand")
RESET = Outcome.interruption("the world was reset")
LOST = Outcome.interruption("the page was lost during a take-over")
_SHUTTING_DOWN = " is shutting down"

TAKEN_OVER = Outcome.interruption("taken over")
HANDED_BACK = Outcome.interruption("handed back")
DEMONSTRATED = Outcome.success("demonstrated by hand")
GIVEN_UP = Outcome.failure("given up by hand")


def shutdown_of(node: str) -> str:
    return node + _SHUTTING_DOWN


def is_interruption(outcome: Outcome) -> bool:
    """Deadlines, silent nodes and a real arm's stops preempt too, but a skill may be to blame."""
    shut_down = outcome.status is Status.PREEMPTED and outcome.text.endswith(_SHUTTING_DOWN)
    return shut_down or outcome in (CANCELED, HALTED, RESET, LOST)


def ends_take_over(outcome: Outcome) -> bool:
    """Whether only a run that a person drove can end so."""
    return outcome in (DEMONSTRATED, GIVEN_UP, HANDED_BACK, LOST)
