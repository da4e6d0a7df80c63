# The Python and the Redis server that the interop tests need. .ci/run makes it in .cache/python.
channels: [conda-forge]
dependencies:
  - python=3.12
  - box2d-py
  - gymnasium
  - imageio
  - mujoco-python
  - onnx
  - onnxruntime=*=*cpu*
  - openblas
  - pillow
  - pygame
  - pytorch=*=cpu*
  - redis-server
  - safetensors
  - stable-baselines3
  - tensorboard
  # TensorBoard 2.20 still imports pkg_resources.
  - setuptools<81
