# Ray and nginx, for the test of the cluster example. They are kept apart because Ray would hold back PyTorch's version.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - ray-core
  - nginx
  - curl
  - openssl
  - gymnasium=1.2.3
  - numpy
  - websockets
  - msgpack-python
  - pytest
