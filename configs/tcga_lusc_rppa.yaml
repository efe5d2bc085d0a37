# The paper's first setting: lung squamous cell carcinoma, with slides and protein expression.
# docs/tcga.md says which files to download. Paths are relative to this file.
clinical:
  path: ../data/TCGA-CDR-SupplementalTableS1.xlsx
  filter: {type: LUSC}
views:
  image:
    slides: ../data/lusc/slides
    # The paper drew its patches from tumour outlines. Without them, patches come from all the tissue.
    # annotations: ../data/lusc/annotations
    tiling: {size: 1024}
  rppa:
    table: ../data/lusc/TCGA-LUSC-L4.csv
# covariates: [age, stage]
