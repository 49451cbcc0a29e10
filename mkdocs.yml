site_name: eva-gym
use_directory_urls: false  # so that site/index.html works without a server
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/hooks.py]
exclude_docs: "*.py\n*.pyc"
not_in_nav: /repository/
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            docstring_options: {warn_missing_types: false}
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/own-agent.md
      - tutorials/stock-rl.md
      - tutorials/eye-tracking.md
  - Environments:
      - Overview: environments.md
      - tasks.md
      - own-data.md
      - large-pictures.md
      - large-images.md
      - Each environment:
          - envs/digits.md
          - envs/cifar10.md
          - envs/mnist.md
          - envs/translated-mnist.md
          - envs/cluttered-mnist.md
          - envs/signs.md
          - envs/megapixel-mnist.md
          - envs/search.md
          - envs/scene-search.md
          - envs/pictures.md
          - envs/arrays.md
  - Agents:
      - training.md
      - eva.md
      - agents.md
      - sb3.md
      - comparing.md
      - analysis.md
      - predicting.md
  - Vision science:
      - search.md
      - scene-search.md
      - gaze.md
      - experiments.md
      - play.md
  - Results:
      - results.md
      - paper.md
      - looking.md
      - leaderboard.md
      - rivals.md
      - human-likeness.md
      - speed.md
  - Reference:
      - api/eva_gym.md
      - api/gaze.md
      - api/eva_agents.md
      - api/analysis.md
      - code.md
