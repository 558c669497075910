name: threshold-alarm
title: Threshold alarm
description: One alert when a sensor crosses a limit, one all-clear, and word if it falls silent.

inputs:
  sensor: sensor
  below: number?
  above: number?
  equals: {type: text?, label: "a reading such as open"}
  margin: {type: number, default: 0, label: how far it must recover}
  silence: {type: duration, default: 2h}
  to: {type: contact?, label: who is told by mail}

queries:
  reading:
    from: sensors.$sensor
    fields: {value: text, unit: text, time: time}

values:
  level: number(reading.value)
  same: known(equals) and reading.value == equals
  alarm: same or known(below) and level < below or known(above) and level > above
  near: known(below) and level < below + margin or known(above) and level > above - margin
  silent: past(reading.time + silence)

rules:
  - when: alarm
    until: not (same or near)
    do:
      - run: notify
        with: {text: "Alarm: $sensor is $reading.value $reading.unit", urgent: yes}
      - run: message.send
        with: {to: $to, text: "Alarm: $sensor is $reading.value $reading.unit"}
    clear:
      - run: notify
        with: {text: "All clear: $sensor is $reading.value $reading.unit"}
      - run: message.send
        with: {to: $to, text: "All clear: $sensor is $reading.value $reading.unit"}
  - when: silent
    do:
      - run: notify
        with: {text: $sensor has fallen silent.}
      - run: message.send
        with: {to: $to, text: $sensor has fallen silent.}

view:
  - alert: "Alarm: $sensor is $reading.value $reading.unit"
    level: danger
    if: alarm
  - metric: reading.value
    label: Reading
    unit: $reading.unit
    stale: silent
  - text: $sensor was read ${ago(reading.time)}.
    if: known(reading.time)

fixtures:
  inputs: {sensor: tank, below: 20, margin: 2}
  rows:
    reading:
      - {value: 17, unit: "%", time: 4m ago}
  tests:
    one alert, one all-clear, then stale:
      - {read: reading, with: {value: 50}, runs: []}
      - {read: reading, with: {value: 19}, runs: "Alarm: tank is 19"}
      - {read: reading, with: {value: 21}, runs: []}
      - {read: reading, with: {value: 18}, runs: []}
      - {read: reading, with: {value: 40}, runs: All clear, hides: stale}
      - {wait: 1d, runs: fallen silent, shows: stale}
