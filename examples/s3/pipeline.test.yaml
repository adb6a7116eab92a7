cases:
  - name: an order gets its product's name
    rows:
      products: [{sku: A-1, name: Kettle}]
    events:
      orders: [{order: 1, sku: A-1}]
    expect:
      stdout: [{order: 1, sku: A-1, name: Kettle}]
