# The peers of Gymnasium's JAX CartPole, for the speed benchmark. It needs Flax, which conda-forge cannot install beside MuJoCo.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - gymnasium=1.2.3
  - jax
  - jaxlib=*=cpu*
  - flax
  - array-api-compat
