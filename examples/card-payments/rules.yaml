- id: spree
  description: More than 1,000 from one card at one shop in a day
  key: [card, shop]
  compute: {total: {fn: sum, of: amount, over: 24h}}
  when: total > 1000

- id: unusual
  description: Far above the card's usual amount
  when: features.usual != nil && amount > 10 * features.usual
