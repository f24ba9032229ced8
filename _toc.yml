format: jb-book
root: chapters/index
parts:
  - caption: Foundations
    numbered: 2
    chapters:
      - file: chapters/01_learning.ipynb
  - caption: Classification
    numbered: 2
    chapters:
      - file: chapters/02_knn.ipynb
      - file: chapters/03_trees.ipynb
      - file: chapters/04_naive_bayes.ipynb
  - caption: Appendices
    chapters:
      - file: docs/notation
      - file: docs/package
      - file: docs/data
      - file: docs/benchmarks
      - file: docs/contributing
