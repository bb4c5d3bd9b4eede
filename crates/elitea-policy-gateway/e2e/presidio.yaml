channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  - spacy=3.8.16
  - spacy-model-en_core_web_sm=3.8.0
  - pip:
      - presidio-analyzer==2.2.367
