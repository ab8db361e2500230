site_name: resemblance
theme:
  name: material
  font: false
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            filters: ["!^_"]
            show_source: false
            show_root_toc_entry: false
nav:
  - index.md
  - Guides:
      - similarity.md
      - measures.md
      - tables.md
      - catalogue.md
      - belief.md
      - grids.md
      - fusion.md
      - evidence-from-data.md
      - relations.md
      - neuromatrix.md
      - cases.md
      - recommend.md
      - saving.md
      - plots.md
      - ecosystem.md
  - coming-from.md
  - papers.md
  - benchmarks.md
  - Reference:
      - reference/resemblance.md
      - reference/measures.md
      - reference/belief.md
      - reference/relations.md
      - reference/neuromatrix.md
      - reference/cases.md
      - reference/recommend.md
      - reference/datasets.md
      - reference/plot.md
      - reference/sklearn.md
      - reference/dask.md
