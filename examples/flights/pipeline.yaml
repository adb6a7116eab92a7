# Joins New York's departures to their airline, plane, destination and weather.
# FLIGHTS is the absolute path of a folder with the tables of the R package
# nycflights13, as write.csv saves them.
name: flights
inputs:
  flights:
    file: ${FLIGHTS}/flights*.csv
    time: time_hour
    zone: America/New_York
    nulls: [NA]
tables:
  airlines: {file: "${FLIGHTS}/airlines.csv", key: carrier}
  planes: {file: "${FLIGHTS}/planes.csv", key: tailnum}
  airports: {file: "${FLIGHTS}/airports.csv", key: faa}
  weather:
    file: ${FLIGHTS}/${WEATHER:-weather.csv}
    key: origin
    time: time_hour
    zone: America/New_York
steps:
  - join: {table: airlines, key: carrier, into: airline, fields: [name]}
  - join: {table: planes, key: tailnum, into: plane, fields: [manufacturer, model, seats]}
  - join: {table: airports, key: dest, into: destination, fields: [name, tzone]}
  - join: {table: weather, key: origin, as_of: true, fields: [temp, wind_speed, visib, time_hour]}
