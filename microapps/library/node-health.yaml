name: node-health
title: Node health
description: Battery, temperature and mail that is stuck, with an alert and a morning report.

inputs:
  battery: {type: sensor?, label: charge in percent}
  thermometer: sensor?
  keeper: {type: contact?, label: who is told by mail}

queries:
  charge: {from: sensors.$battery, fields: {value: number, time: time}}
  heat: {from: sensors.$thermometer, fields: {value: number, unit: text, time: time}}
  mail: {from: mail.outbox, fields: {state: text}}

values:
  waiting: count(where(mail, state == 'pending' or state == 'provider_accepted'))

rules:
  - when: charge.value < 20
    until: charge.value > 30
    do:
      - {run: notify, with: {text: Battery down to $charge.value%.}}
      - {run: message.send, with: {to: $keeper, text: Battery down to $charge.value%.}}
    clear: {run: message.send, with: {to: $keeper, text: Battery back to $charge.value%.}}
  - daily: 08:00
    do:
      run: message.send
      with:
        to: $keeper
        text: Running. $waiting waiting.${if(known(charge.value), ' Battery at ', '')}$charge.value

view:
  - {alert: The battery is low., if: charge.value < 20}
  - progress: charge.value
    of: 100
    label: Battery
    stale: past(charge.time + 2h)
    if: known(battery)
  - metric: round(heat.value, 0)
    label: Temperature
    unit: $heat.unit
    stale: past(heat.time + 2h)
    if: known(thermometer)
  - chart: tally(mail, delivery(state))
    x: key
    y: total
    label: Mail sent

fixtures:
  inputs: {battery: battery, thermometer: cpu, keeper: Maya}
  rows:
    charge: {value: 64, time: 3m ago}
    heat: {value: 47.2, unit: °C, time: 3m ago}
    mail: [{state: delivered}, {state: delivered}, {state: delivered}, {state: pending}]
  tests:
    a low battery is told once, and each morning is reported:
      - {read: charge, with: {value: 19}, runs: [down to 19%, Maya Battery down]}
      - {read: charge, with: {value: 25}, runs: []}
      - {read: charge, with: {value: 60}, runs: back to 60%}
      - {wait: 2d, runs: [Running. 0 waiting, Running]}
