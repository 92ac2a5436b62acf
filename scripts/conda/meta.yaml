# pysam, mappy, python-edlib and primer3-py come from Bioconda, and the rest from conda-forge.
package:
  name: lrsplice
  version: "0.1.0"

source:
  path: ../..

build:
  number: 0
  skip: true  # [win or py<311]
  script: "{{ PYTHON }} -m pip install . --no-deps --no-build-isolation"
  entry_points:
    - lrsplice = lrsplice.cli.main:main

requirements:
  build:
    - "{{ compiler('c') }}"
    - "{{ compiler('cxx') }}"
  host:
    - python
    - pip
    - setuptools >=77
    - cython >=3.0
  run:
    - python
    - charset-normalizer >=3.3
    - cheroot >=10
    - click >=8.2
    - python-edlib >=1.3.9
    - flask >=3.1
    - formulaic >=1.1
    - intervaltree >=3.1
    - python-isal >=1.6.1
    - jinja2 >=3.1
    - mappy >=2.31
    - matplotlib-base >=3.10
    - numpy >=2.0
    - openpyxl >=3.1
    - ortools-python >=9.15
    - pandas >=2.2
    - pebble >=5.1
    - primer3-py >=2.0
    - pulp >=2.9,<4
    - pyarrow >=17
    - pysam >=0.22
    - rapidfuzz >=3.8
    - rich >=13
    - scipy >=1.13
    - threadpoolctl >=3.5
    - xopen >=2.0

test:
  commands:
    - lrsplice demo -o demo

about:
  license: MIT
  license_file: LICENSE
  summary: Isoform discovery from long reads, and isoform-guided splicing analysis
