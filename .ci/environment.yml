# The Python peers that tests, fixtures and benchmarks use, and the Python linter and type checker.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gymnasium=1.2.3
  - box2d-py
  - pygame
  - pillow
  - moviepy
  - stable-baselines3
  - pytorch-cpu
  - matplotlib-base
  - numpy
  - websockets
  - msgpack-python
  - pyarrow
  - pandas
  - safetensors
  - pip
  - setuptools
  - pytest
  - ruff
  - mypy
