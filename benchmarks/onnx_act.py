"""Microseconds for one step of an exported agent in onnxruntime, for each batch size: see deployment.js."""

import json
import sys
import time

import numpy as np
import onnxruntime

file, seconds, stretches, *batches = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


def microseconds(rows):
    feeds = {}
    for port in session.get_inputs():
        values = np.random.default_rng(0).random([rows, *port.shape[1:]], np.float32)
        feeds[port.name] = (values * 255).astype(np.uint8) if "uint8" in port.type else values

    def stretch(count):
        before = time.process_time()
        for _ in range(count):
            session.run(None, feeds)
        return time.process_time() - before

    count = 1
    while stretch(count) < float(seconds):
        count *= 2
    return min(stretch(count) for _ in range(int(stretches))) / count * 1e6


print(json.dumps([microseconds(int(rows)) for rows in batches]))
