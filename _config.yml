title: Momentum in Reinforcement Learning
author: The mrl developers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints"]
bibtex_bibfiles: [chapters/references.bib]

execute:
  execute_notebooks: "off" # `mrl reproduce` executes; this renders what the notebooks hold

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

html:
  use_multitoc_numbering: true
  home_page_in_navbar: true

launch_buttons:
  notebook_interface: ""

sphinx:
  config:
    extensions: # in full, because Jupyter Book's own list has Thebe, which needs the network
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - mrl.book.extension
    autodoc_typehints: none
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    bibtex_default_style: plain
    bibtex_reference_style: author_year
    copybutton_prompt_text: '>>> |\.\.\. |\$ '
    copybutton_prompt_is_regexp: true
    copybutton_line_continuation_character: "\\"
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_context: { default_mode: auto }
    html_title: Momentum in Reinforcement Learning
