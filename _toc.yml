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
      - file: chapters/05_logistic.ipynb
      - file: chapters/06_quasi_newton.ipynb
      - file: chapters/07_neural_networks.ipynb
      - file: chapters/08_backpropagation.ipynb
      - file: chapters/09_svm.ipynb
      - file: chapters/10_kernels.ipynb
  - caption: Ensembles
    numbered: 2
    chapters:
      - file: chapters/11_bagging.ipynb
      - file: chapters/12_adaboost.ipynb
      - file: chapters/13_gradient_boosting.ipynb
      - file: chapters/14_xgboost.ipynb
  - caption: Regression
    numbered: 2
    chapters:
      - file: chapters/15_linear_regression.ipynb
      - file: chapters/16_tree_regression.ipynb
  - caption: Unsupervised learning
    numbered: 2
    chapters:
      - file: chapters/17_kmeans.ipynb
      - file: chapters/18_apriori.ipynb
      - file: chapters/19_fp_growth.ipynb
  - caption: In practice
    numbered: 2
    chapters:
      - file: chapters/20_choosing.ipynb
  - caption: Appendices
    chapters:
      - file: docs/notation
      - file: docs/mathematics
      - file: docs/glossary
      - file: docs/package
        sections:
          - file: docs/models/neighbors
          - file: docs/models/trees
          - file: docs/models/naive_bayes
          - file: docs/models/logistic
          - file: docs/models/networks
          - file: docs/models/svm
          - file: docs/models/ensembles
          - file: docs/models/regression
          - file: docs/models/cluster
          - file: docs/models/patterns
      - file: docs/api
      - file: docs/data
      - file: docs/bibliography
      - file: docs/benchmarks
      - file: docs/contributing
