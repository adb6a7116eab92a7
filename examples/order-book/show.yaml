# Prints the table that pipeline.yaml has written.
inputs:
  orders: {sql: {url: "sqlite:shop.db", table: orders}}
