site_name: lcparse
site_description: Exact and fast parsing and language modelling with probabilistic grammars
site_dir: build/site
use_directory_urls: false  # so that the site also opens from disk
strict: true
exclude_docs: "*.py"
hooks: [docs/hooks.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host, and Pygments does the job when building
extra_css: [style.css]

nav:
  - Overview: index.md
  - Getting started:
      - install.md
      - tutorial.md
  - How to:
      - parsing.md
      - learning.md
      - treebanks.md
      - language-models.md
      - scale.md
      - chunks.md
      - graphs.md
      - programs.md
      - new-model.md
  - Explanation:
      - models.md
      - latent.md
      - chunk-model.md
      - architecture.md
  - Reference:
      - commands.md
      - options.md
      - api.md
      - reference.md
      - formats.md
      - treebank-files.md
      - graph-files.md
      - glossary.md
      - changelog.md
  - Measurements:
      - results.md
      - performance.md
      - experiments.md

markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight:
      noclasses: true
      pygments_style: friendly
      extend_pygments_lang: [{ name: console, lang: text }]  # or "(TOP" is coloured as a prompt
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
