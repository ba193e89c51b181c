# Programs and compiled libraries. The Python packages are pinned in pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip=26.2
  - verilator=5.052
  - iverilog=13_0
  - yosys=0.69
  - cxx-compiler=2.0.0
  - make=4.4
  - dtc=1.7.2
  - tk=8.6
  - zlib=1.3
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - numpy=2.5
  - pillow=12.3
  - netifaces=0.11 # for ROS, whose own copy fits only the system's Python
