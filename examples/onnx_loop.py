"""Drive the paper's vehicle with an exported agent, using only onnxruntime and NumPy.

stl-gym export stl2vec --out agent.onnx
python examples/onnx_loop.py
"""

import json

import numpy as np
import onnxruntime


def drive(path, formulas, starts):
    """The states (episodes, steps + 1, 3), from one start (x, y, theta) for each formula."""
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    stored = session.get_modelmeta().custom_metadata_map
    world, known = json.loads(stored["world"]), json.loads(stored["vectors"])
    vectors = np.array([known[formula] for formula in formulas])
    low, high = np.transpose([world["controls"]["v"], world["controls"]["omega"]])

    states = [np.array(starts, float)]
    memory = np.zeros((len(formulas), session.get_inputs()[1].shape[1]), np.float32)
    for t in range(world["horizon"]):
        x, y, theta = states[-1].T
        clock = np.full_like(x, t / world["horizon"])
        observation = np.column_stack([x, y, np.sin(theta), np.cos(theta), clock, vectors]).astype(np.float32)
        action, memory = session.run(["action", "next_state"], {"observation": observation, "state": memory})
        v, omega = (low + (high - low) * (action + 1.0) / 2).T
        states.append(np.column_stack([x + v * np.sin(theta), y + v * np.cos(theta), theta + omega]))
    return np.stack(states, axis=1)


if __name__ == "__main__":
    print(drive("agent.onnx", ["F[0,10] r2_1 & F[11,20] r4_3"], [[0.3, 0.3, 0]])[0].round(2))
