# The paper's second setting: glioblastoma, with slides and copy number.
# docs/tcga.md says which files to download. Paths are relative to this file.
clinical:
  path: ../data/TCGA-CDR-SupplementalTableS1.xlsx
  filter: {type: GBM}
views:
  image:
    slides: ../data/gbm/slides
    # The paper drew its patches from tumour outlines. Without them, patches come from all the tissue.
    # annotations: ../data/gbm/annotations
    tiling: {size: 1024}
  cnv:
    table: ../data/gbm/Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes.gz
# covariates: [age]
