"""`skill-nodes landmarks`: the facts that every plan of a PDDL problem makes true."""

import argparse

from skill_nodes.cli import arguments
from skill_nodes.cli.output import Output, table


def register(commands: arguments.Commands) -> None:
    parser = commands.add_parser("landmarks", help="list the landmarks of a PDDL problem")
    parser.add_argument("domain", type=arguments.path, metavar="DOMAIN", help="a PDDL domain")
    parser.add_argument("problem", type=arguments.path, metavar="PROBLEM", help="a problem in it")
    arguments.add_json(parser)
    parser.set_defaults(handler=_list)


def _list(request: argparse.Namespace) -> Output:
    from skill_nodes.learning.diversity.landmarks.extraction import find_landmarks
    from skill_nodes.learning.diversity.landmarks.order import MAX_LINEARISATIONS
    from skill_nodes.learning.diversity.landmarks.pddl import read_model

    order, facts = find_landmarks(read_model(request.domain, request.problem))
    sequences = order.linearisations(MAX_LINEARISATIONS + 1)
    cut = len(sequences) > MAX_LINEARISATIONS
    del sequences[MAX_LINEARISATIONS:]
    data = {
        "landmarks": [fact for name in order.landmarks for fact in facts[name]],
        "orderings": [
            [earlier, later]
            for first, second in order.orderings
            for earlier in facts[first]
            for later in facts[second]
        ],
        "together": [list(group) for group in facts.values() if len(group) > 1],
        "linearisations": [[fact for name in one for fact in facts[name]] for one in sequences],
        "more_linearisations": cut,
    }
    if not order.landmarks:
        return Output("no landmarks: the goal needs no fact that is false at first", data)

    numbers = {name: str(number) for number, name in enumerate(order.landmarks, 1)}
    after: dict[str, list[str]] = {name: [] for name in numbers}
    for first, second in order.orderings:
        after[second].append(numbers[first])
    rows = [(number, name, " ".join(after[name])) for name, number in numbers.items()]
    title = f"linearisations (the first {len(sequences)}):" if cut else "linearisations:"
    lines = ["  " + " ".join(map(numbers.__getitem__, sequence)) for sequence in sequences]
    return Output("\n".join([table(("", "landmark", "after"), rows), "", title, *lines]), data)
