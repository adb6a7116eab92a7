s3: {endpoint: "${S3_ENDPOINT}"} # leave this out for Amazon
inputs:
  orders: {file: "s3://${FOLDER}/orders/*.jsonl"}
tables:
  products: {file: "s3://${FOLDER}/products.csv", key: sku}
steps:
  - join: {table: products, key: sku, into: ., fields: [name]}
