# The Python peers of the identification benchmarks, which CI does not run.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gymnasium=1.2.3
  - mujoco-python
  - imageio
  - pysindy
  - numpy
  - websockets
  - msgpack-python
