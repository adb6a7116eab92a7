- id: v1
  pattern: '^(?P<method>[A-Z]+) (?P<path>\S+) (?P<status>\d{3})$'
