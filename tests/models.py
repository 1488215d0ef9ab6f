"""Model files that are written by hand."""

import onnx.parser

from skill_nodes.policies import onnx_file


def parsed(text, opset=18):
    imports = f'["": {opset}, "local": 1]'
    return onnx.parser.parse_model(f"<ir_version: 9, opset_import: {imports}> policy {text}")


def write_skill(path, model, spec, **provenance):
    """Seal `model` as it is, with none of the checks that `wrap` makes."""
    info = onnx_file.ModelInfo(onnx_file.FORMAT_VERSION, spec, 1, provenance)
    path.write_bytes(onnx_file.serialize(model, info))
    return path


def steady(path, spec, action, stop_above=1e9, **provenance):
    """A model that repeats one `action`, and stops once its first input is above `stop_above`."""
    model = parsed(f"""
        (float[1, {spec.observation_size}] observation)
            => (float[1, 1, 1] actions, float[1, 1] termination)
        <int64[1] first = {{0}}, float limit = {{{stop_above}}}> {{
            actions = Constant <value = float[1, 1, 1] {{{action}}}> ()
            level = Gather <axis = 1> (observation, first)
            above = Greater(level, limit)
            termination = Cast <to = 1> (above)
        }}""")
    return write_skill(path, model, spec, **provenance)
