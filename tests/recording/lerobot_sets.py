"""Small data sets as other software writes them, made without the code under test."""

import json
from io import BytesIO

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

FPS, LENGTHS, JOINTS = 30, (5, 7, 4), ["pan.pos", "lift.pos", "gripper.pos"]
FRAMES = sum(LENGTHS)
STATE = np.random.default_rng(0).uniform(-100, 100, (FRAMES, 3)).astype(np.float32)
ACTION = STATE + np.float32(1.5)
CAMERA, SHAPE = "observation.images.front", (32, 48, 3)
DATA, EPISODES = "data/chunk-000/file-000.parquet", "meta/episodes/chunk-000/file-000.parquet"
VIDEO = f"videos/{CAMERA}/chunk-000/file-000.mp4"


def write_data_set(root, camera=None):
    """`camera` is "video", "image" or None. Frame i shows the colour `colour(i)`."""
    ends = np.cumsum(LENGTHS)
    starts, counted = ends - LENGTHS, np.concatenate([np.arange(n) for n in LENGTHS])
    vector = {"dtype": "float32", "shape": [3], "names": JOINTS}
    features = {"action": vector, "observation.state": vector}
    data = {
        "action": pa.FixedSizeListArray.from_arrays(ACTION.ravel(), 3),
        "observation.state": list(STATE),
        "timestamp": np.float32(counted / FPS),
        "frame_index": counted,
        "episode_index": np.repeat(range(3), LENGTHS),
        "index": np.arange(FRAMES),
        "task_index": [0] * FRAMES,
    }
    episodes = {
        "episode_index": [0, 1, 2],
        "length": LENGTHS,
        "data/chunk_index": [0] * 3,
        "data/file_index": [0] * 3,
        "dataset_from_index": starts,
        "dataset_to_index": ends,
    }
    if camera:
        names = ["height", "width", "channels"]
        features[CAMERA] = {"dtype": camera, "shape": SHAPE, "names": names}
    if camera == "image":
        data[CAMERA] = [{"bytes": png(colour(i)), "path": f"{i}.png"} for i in range(FRAMES)]
    if camera == "video":
        episodes |= {f"videos/{CAMERA}/{part}_index": [0] * 3 for part in ("chunk", "file")}
        episodes[f"videos/{CAMERA}/from_timestamp"] = starts / FPS
        write_video(root / VIDEO, range(FRAMES))
    tasks = {"task_index": [0], "__index_level_0__": ["Pick the cube"]}
    for name, columns in (DATA, data), (EPISODES, episodes), ("meta/tasks.parquet", tasks):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), root / name)
    info = {
        "codebase_version": "v3.0",
        "robot_type": "so101_follower",
        "total_episodes": 3,
        "total_frames": FRAMES,
        "total_tasks": 1,
        "fps": FPS,
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
        "features": features,
    }
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def colour(frame):
    return 15 * frame, 240 - 15 * frame, 60


def png(rgb, size=SHAPE[1::-1]):
    file = BytesIO()
    Image.new("RGB", size, rgb).save(file, "PNG")
    return file.getvalue()


def write_video(path, frames, shape=SHAPE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as video:
        # Key frames fall inside the episodes, and frames are stored out of order.
        stream = video.add_stream("libx264", FPS, {"g": "4", "bf": "2", "crf": "5"})
        stream.height, stream.width = shape[:2]
        for index in frames:
            frame = av.VideoFrame.from_ndarray(np.full(shape, colour(index), np.uint8), "rgb24")
            frame.pts = index
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def change_info(root, features=(), **changes):
    info = json.loads((root / "meta/info.json").read_text()) | changes
    info["features"] |= dict(features)
    (root / "meta/info.json").write_text(json.dumps(info))


def change_column(root, file, name, values):
    table = pq.read_table(root / file)
    columns = dict(zip(table.column_names, table.columns, strict=True)) | {name: values}
    pq.write_table(pa.table({k: v for k, v in columns.items() if v is not None}), root / file)


def change_cell(root, file, name, row, value):
    values = pq.read_table(root / file)[name].to_pylist()
    values[row] = value
    change_column(root, file, name, values)


def add_feature(root, name, dtype, values, shape=(1,)):
    change_column(root, DATA, name, values)
    change_info(root, {name: {"dtype": dtype, "shape": shape, "names": None}})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
