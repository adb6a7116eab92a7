cases:
  - name: an order has the country that names its folder
    rows:
      customers: [{id: 1, name: Ada, country: GB}]
    events:
      orders: [{id: 1, customer_id: 1}]
    expect:
      lake: [{id: 1, customer_id: 1, customer: {id: 1, name: Ada, country: GB}}]
