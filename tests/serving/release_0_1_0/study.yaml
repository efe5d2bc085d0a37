views:
  image: {table: image.csv}
  genes: {table: genes.csv}
