title: mlbook
author: the mlbook authors
copyright: "2027"

# A chapter is built from its notebook, so its paired .md file is left out.
exclude_patterns:
  - ".*"
  - "**/.*"
  - "*.md"
  - "*.egg-info"
  - "chapters/[0-9]*.md"
  - benchmarks
  - build
  - mlbook
  - tests
  - tools
  - venv

execute:
  # "cache" would go on showing old results after a change to the package.
  execute_notebooks: force
  stderr_output: error
  timeout: 300

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

launch_buttons:
  binderhub_url: ""
  colab_url: ""

sphinx:
  extra_extensions: [sphinx_proof, sphinx_exercise, sphinx-mathjax-offline]
  recursive_update: true
  config:
    html_static_path: [docs/_static]
    html_css_files: [book.css]
    html_theme_options:
      # Otherwise search appears twice, and the menu does not open on a phone.
      navbar_persistent: []
      # The arrow keys belong to the sliders.
      navigation_with_keys: false
    language: en
    mathjax3_config:
      # Without this package an unknown command is an error, which the page checks can see.
      tex: {packages: {"[-]": [noundefined]}}
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
