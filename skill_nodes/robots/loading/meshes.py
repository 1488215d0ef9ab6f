"""Finds a model's meshes, and reads those that MuJoCo cannot."""

import io
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np

from skill_nodes.errors import InputError
from skill_nodes.files import read_file
from skill_nodes.options.spec import Array
from skill_nodes.robots.loading.packages import find_mesh, require_one_package

MAX_BYTES = 256 << 20
"""Of a mesh that has to be converted."""
_MOST_FACES = 200_000
"""Of an STL file that MuJoCo reads."""
_STL_HEADER, _STL_FACE = 84, 50
"""The bytes of each in a binary STL file. The header ends with the number of faces."""


def load_meshes(
    model: mujoco.MjSpec, folder: Path, repairs: list[str], *, all_required: bool
) -> None:
    """Give each mesh of a model in `folder` its whole path, or else its vertices and faces.

    Args:
        all_required: If not, a plain path is left to MuJoCo unless it leads to a file that needs
            converting. Only MuJoCo knows where an MJCF's includes and attached models lie.
    """
    converted: dict[str, list[str]] = {}
    named: dict[Path, str] = {}
    for mesh in model.meshes:
        base = folder / mesh.compiler.meshdir
        if all_required or "://" in mesh.file:
            path = find_mesh(mesh.file, base, repairs)
            require_one_package(named.setdefault(path, mesh.file), mesh.file, path)
            mesh.file = str(path)
        elif (path := base / mesh.file).suffix.lower() not in (
            ".stl",
            ".dae",
        ) or not path.is_file():
            continue
        if form := foreign_form(path):
            vertices, faces = read_mesh(path)
            mesh.name = mesh.name or path.stem
            mesh.file = mesh.content_type = ""
            mesh.uservert, mesh.userface = vertices.ravel(), faces.ravel()
            converted.setdefault(form, []).append(path.name)
    for form, names in converted.items():
        repairs.append(f"converted from {form}: {', '.join(dict.fromkeys(names))}")


def foreign_form(path: Path) -> str:
    """What keeps MuJoCo from reading this mesh. Empty if nothing does."""
    suffix = path.suffix.lower()
    if suffix in (".obj", ".msh"):
        return ""
    if suffix == ".dae":
        return "COLLADA"
    if suffix != ".stl":
        raise InputError(f"the mesh {path} is not STL, OBJ or DAE; convert it", ("model",))
    try:
        with path.open("rb") as file:
            faces = int.from_bytes(file.read(_STL_HEADER)[-4:], "little")
    except OSError as error:
        raise InputError(f"cannot read the mesh {path}: {error.strerror}") from error
    # A binary file may begin with "solid" too, so only its size tells.
    if path.stat().st_size != _STL_HEADER + faces * _STL_FACE:
        return "ASCII STL"
    return f"STL of more than {_MOST_FACES:,} faces" if faces > _MOST_FACES else ""


def has_volume(path: Path) -> bool:
    """Whether the mesh can collide, which a flat one cannot."""
    if not foreign_form(path):
        return True
    vertices, _ = read_mesh(path)
    return bool(np.linalg.matrix_rank(vertices - vertices[0], tol=1e-6) == 3)


def read_mesh(path: Path) -> tuple[Array, Array]:
    """Vertices and triangles. As in RViz, a DAE's unit counts and its up axis does not."""
    state = path.stat()
    return _read_mesh(path, state.st_mtime_ns, state.st_size)


@lru_cache(maxsize=32)
def _read_mesh(path: Path, *_version: int) -> tuple[Array, Array]:
    if not (find_spec("trimesh") and find_spec("collada")):
        raise InputError(f"the mesh {path} needs converting; run `pip install trimesh pycollada`")
    import trimesh

    content = read_file(path, MAX_BYTES, kind="mesh", fix="simplify it")
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"the mesh {path} is only a Git LFS pointer; run `git lfs pull`")
    damaged = f"the mesh {path} is damaged or empty; export it again"
    try:
        scene = trimesh.load_scene(io.BytesIO(content), file_type=path.suffix[1:].lower())
        if scene.units:
            scene = scene.convert_units("meters")
        parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
        # Without normals and textures, the corners that triangles share can be merged.
        whole = trimesh.Trimesh(
            **trimesh.triangles.to_kwargs(np.vstack([part.triangles for part in parts]))
        )
    except Exception as error:  # Each format's parser has errors of its own.
        raise InputError(damaged, ("model",)) from error
    if not len(whole.faces):
        raise InputError(damaged, ("model",))
    return np.array(whole.vertices), np.array(whole.faces)
