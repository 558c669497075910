name: weather
title: Weather
description: Your own station's readings and the day's temperatures, for guests too.

inputs:
  thermometer: sensor
  hygrometer: sensor?
  barometer: sensor?

queries:
  air: {from: sensors.$thermometer, fields: {value: number, unit: text, time: time}}
  day: {from: "sensors.${thermometer}.history", fields: {value: number, time: time}}
  damp: {from: sensors.$hygrometer, fields: {value: number, unit: text, time: time}}
  pressure: {from: sensors.$barometer, fields: {value: number, unit: text, time: time}}

forms:
  report:
    keywords: [wx, weather]
    guests: yes
    do:
      - {refuse: There is no reading yet., if: not known(air.value)}
      - reply: ${round(air.value, 1)} $air.unit, ${ago(air.time)}.

view:
  - guests: yes
    group:
      - {metric: "round(air.value, 1)", label: Temperature, unit: $air.unit, stale: past(air.time + 2h)}
      - metric: round(damp.value, 0)
        label: Humidity
        unit: $damp.unit
        stale: past(damp.time + 2h)
        if: known(hygrometer)
      - metric: round(pressure.value, 0)
        label: Pressure
        unit: $pressure.unit
        stale: past(pressure.time + 2h)
        if: known(barometer)
  - chart: where(day, not past(time + 1d))
    x: time
    y: round(value, 1)
    label: Last 24 hours
    guests: yes

fixtures:
  inputs: {thermometer: outside, hygrometer: humidity, barometer: pressure}
  rows:
    air: {value: 18.44, unit: °C, time: 5m ago}
    damp: {value: 61, unit: "%", time: 5m ago}
    pressure: {value: 1013.2, unit: hPa, time: 3h ago}
    day:
      - {value: 21, time: 21h ago}
      - {value: 17.5, time: 16h ago}
      - {value: 11, time: 11h ago}
      - {value: 8.5, time: 7h ago}
      - {value: 13, time: 3h ago}
      - {value: 18.44, time: 5m ago}
  tests:
    an old reading says so:
      - {say: wx, guest: yes, refused: no reading}
      - {read: air, with: {value: -3.26, unit: °C}, shows: "Temperature: -3.3 °C", hides: stale}
      - {wait: 3h, say: WX, guest: yes, replies: "-3.3 °C, 3 h ago", shows: stale}
