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
  # tools/side_by_side.py empties the cache and fills it again in every build.
  execute_notebooks: cache
  stderr_output: error
  timeout: 300

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

launch_buttons:
  binderhub_url: ""
  colab_url: ""

sphinx:
  local_extensions:
    side_by_side: tools
  extra_extensions:
    - sphinx_proof
    - sphinx_exercise
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
  recursive_update: true
  config:
    # The API reference shows the inherited methods that are ours, and not scikit-learn's.
    autodoc_default_options:
      members: true
      inherited-members: BaseEstimator, ClassifierMixin, RegressorMixin, ClusterMixin,
        TransformerMixin, ClassNamePrefixFeaturesOutMixin, _SetOutputMixin, _MetadataRequester,
        Mapping, tuple, object
      exclude-members: set_fit_request, set_partial_fit_request, set_predict_request,
        set_score_request, set_transform_request
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    autodoc_typehints: none
    add_module_names: false
    default_role: literal
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
    myst_heading_anchors: 3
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
