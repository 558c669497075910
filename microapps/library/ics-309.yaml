name: ics-309
title: ICS-309 communications log
description: A station's log for each operational period, to hand in as CSV.

state:
  this_incident: text?
  this_period: text?
  this_net: text?
  this_operator: text?

records:
  log:
    keep: 50000
    fields:
      incident: text
      period: text
      net: text
      operator: text
      time: {type: time, default: now}
      from: text
      from_number: text?
      to: text
      to_number: text?
      summary: lines

forms:
  open:
    label: Open a period
    fields: {incident: text, period: text, net: text, operator: text}
    do:
      set:
        this_incident: $incident
        this_period: $period
        this_net: $net
        this_operator: $operator
  entry:
    label: Log a message
    adds: log
    with: {incident: $this_incident, period: $this_period, net: $this_net, operator: $this_operator}
    do: {refuse: Open a period first., if: not known(this_period)}

view:
  - text: "$this_incident, $this_period. Net: $this_net. Operator: $this_operator."
    if: known(this_period)
  - table: reverse(where(log, period == this_period and incident == this_incident))
    columns:
      Time: ${clock(time)}
      From: $from${if(known(from_number), ', no. ', '')}$from_number
      To: $to${if(known(to_number), ', no. ', '')}$to_number
      Message: $summary
    empty: Nothing is logged for this period.

fixtures:
  state: {this_incident: Flood, this_period: Day 1, this_net: County, this_operator: Ana}
  rows:
    log:
      - {incident: Flood, period: Day 1, net: County, operator: Ana, time: 50m ago,
         from: Shelter 2, from_number: 007, to: EOC, to_number: 031, summary: Asks for 40 cots}
      - {incident: Flood, period: Day 1, net: County, operator: Ana, time: 20m ago,
         from: EOC, from_number: 032, to: Shelter 2, summary: Truck leaves at 14:00}
  tests:
    entries belong to a period:
      - {press: entry, with: {from: A, to: B, summary: Test}, refused: Open a period}
      - {press: open, with: {incident: Flood, period: Day 1, net: County, operator: Ana}}
      - press: entry
        with: {time: 0930, from: A, from_number: 007, to: B, summary: Radio check}
        shows: 09:30 | A, no. 007 | B | Radio check
      - press: open
        with: {incident: Flood, period: Night 1, net: County, operator: Ben}
        hides: Radio check
