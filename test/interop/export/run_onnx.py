"""Checks ONNX files, and runs them in onnxruntime.

Reads a JSON list of jobs, {file, steps}, from stdin. A step has `rows`, flat `inputs` by name, and
perhaps `starts`. An input that a step leaves out is fed back from the last step's `next...` output,
and is zeros in rows that start an episode, as docs/deployment.md says. Prints each step's outputs.
"""

import json
import sys

import numpy as np
import onnx
import onnxruntime


def play(file, steps):
    onnx.checker.check_model(file, full_check=True)
    graph = onnx.load(file).graph
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    results, last = [], {}
    for step in steps:
        feeds = {}
        for port in graph.input:
            name, tensor = port.name, port.type.tensor_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            shape = [step["rows"] if d.dim_param else d.dim_value for d in tensor.shape.dim]
            if name in step["inputs"]:
                feeds[name] = np.array(step["inputs"][name]).astype(dtype).reshape(shape)
            else:
                feeds[name] = last.get(f"next{name[0].upper()}{name[1:]}", np.zeros(shape, dtype))
                feeds[name][np.array(step["starts"])] = 0
        last = dict(zip([port.name for port in graph.output], session.run(None, feeds)))
        results.append({name: np.nan_to_num(x).ravel().tolist() for name, x in last.items()})
    ports = lambda values: {port.name: [port.type, *port.shape] for port in values}
    return {"inputs": ports(session.get_inputs()), "outputs": ports(session.get_outputs()), "steps": results}


def attempt(job):
    try:
        return play(**job)
    except Exception as error:
        return {"error": str(error)}


onnxruntime.set_seed(0)
json.dump([attempt(job) for job in json.load(sys.stdin)], sys.stdout)
