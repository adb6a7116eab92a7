rows:
  airlines:
    - {carrier: UA, name: United}
  airports:
    - {faa: IAH, name: Houston, tzone: America/Chicago}
  weather:
    - {origin: EWR, time_hour: "2013-01-01 05:00:00", temp: 39}
    - {origin: EWR, time_hour: "2013-01-01 06:00:00", temp: 38}
partial: true
cases:
  - name: a flight takes the weather of its hour in New York
    events:
      - {carrier: UA, tailnum: N1, origin: EWR, dest: IAH, time_hour: "2013-01-01T10:00:00Z"}
    expect:
      - {airline: {name: United}, destination: {name: Houston}, weather: {temp: 39}, _miss: {plane: unknown_key}}

  - name: a flight with no tail number has no key for its plane
    events:
      - {carrier: UA, tailnum: null, origin: EWR, dest: IAH, time_hour: "2013-01-01 06:00:00"}
    expect:
      - {plane: null, weather: {temp: 38}, _miss: {plane: no_key}}
