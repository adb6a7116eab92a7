- id: test-card
  when: card == "4242"
  drop: true
  priority: 100

- id: stolen
  when: lookup("cards", card).status == "stolen"
  set: {risk: "'high'"}
  route: review
  priority: 10

- id: large-abroad
  when: amount > 500 and country != lookup("cards", card).home
  set: {risk: "'medium'"}

- id: black-friday-gift-cards
  description: Gift cards were resold in bulk last year.
  when: category in ["gift_card", "voucher"] and amount >= 200
  set: {risk: "'medium'", hold_hours: 24}
  valid_from: 2025-11-28
  valid_until: 2025-12-02
