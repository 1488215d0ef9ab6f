"""A JSON Schema of the procedure format, for editors. Run this module to print it.

It is derived from the signatures by which files are read. The reader forgives more: other letter
cases, `yes` for true, numbers in quotes.
"""

import json
from typing import Any

from skill_nodes.options import Phase, Subtask, Teacher
from skill_nodes.procedures.task_settings import builtin_tasks, task_class
from skill_nodes.procedures.yaml_format import FAMILIES, FORMAT_VERSION, make_procedure, make_skill
from skill_nodes.worlds.task import Task
from skill_nodes.yaml_files.builder import Family
from skill_nodes.yaml_files.schema import Schema, SchemaWriter

FILE_NAME = "procedure.schema.json"


def procedure_schema() -> Schema:
    tasks = Family("task", {name: task_class(name) for name in builtin_tasks()})
    writer = SchemaWriter({**FAMILIES, Task: tasks}, open_ended=(Phase,))
    skill, subtask = writer.settings(make_skill), writer.settings(Subtask)
    skill["properties"] |= subtask["properties"]
    skill["properties"]["teacher"] |= writer.value(Teacher | None)
    top = writer.settings(make_procedure)
    top["properties"]["task"] |= writer.value(Task | None)
    own = ["skills", *top.pop("required")]
    top["properties"] |= {
        "version": {"description": "Of the format.", "enum": [*range(1, FORMAT_VERSION + 1)]},
        "skills": _skills("The skills, by name."),
        "transitions": _skills("Skills that run first, by the name of the skill they lead to."),
        "extends": {"description": "A procedure to add `transitions` to.", "type": "string"},
        "use": {
            "description": "With `extends`: ONNX files to put behind its skills, by their names.",
            "type": "object",
            "additionalProperties": {"type": "string"},
        },
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A skill-nodes procedure",
        **top,
        "required": ["version"],
        "if": {"required": ["extends"]},
        "then": {"propertyNames": {"enum": ["version", "extends", "use", "transitions"]}},
        "else": {"required": own, "not": {"required": ["use"]}},
        "definitions": {"skill": skill, **writer.definitions()},
    }


def schema_text() -> str:
    return json.dumps(procedure_schema(), indent=1) + "\n"


def _skills(description: str) -> dict[str, Any]:
    each = {"$ref": "#/definitions/skill"}
    return {"description": description, "type": "object", "additionalProperties": each}


if __name__ == "__main__":
    print(schema_text(), end="")
