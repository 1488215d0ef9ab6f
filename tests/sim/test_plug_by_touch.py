import pytest

import skill_nodes
from tests.support import REPOSITORY


@pytest.mark.parametrize("use", [{}, {"seat": "teacher"}])
def test_the_blind_student_and_its_teacher_seat_the_plug(use):
    procedure = REPOSITORY / "examples/plug_by_touch/procedure.yaml"

    (episode,) = skill_nodes.run(procedure, episodes=1, runtime="local", use=use).episodes

    assert episode.success
