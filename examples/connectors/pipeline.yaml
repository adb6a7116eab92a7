inputs:
  payments: {use: inbox, with: {folder: inbox}}
steps:
  - set: {valid: luhn(card)}
outputs:
  checked: {use: outbox, with: {folder: outbox}}
