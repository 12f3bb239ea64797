# The notebooks' libraries, prebuilt, so that no compiler is needed: conda env create -f environment.yml
# Python 3.15 is excluded until ONNX Runtime, which the extra "encoder" needs, has a build for it.
name: jobads
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - beautifulsoup4>=4.15
  - gensim>=4.4
  - ipykernel>=7.4
  - joblib>=1.6
  - jupyterlab>=4.6
  - jupytext>=1.19
  - matplotlib-base>=3.11
  - nltk>=3.10
  - numpy>=2.5
  - pandas>=3.0
  - scikit-learn>=1.9
  - scipy>=1.18
