name: inventory
title: Supplies
description: What is in store, from a spreadsheet or by hand, with word when something runs low.
version: 2

inputs:
  team: {type: contact?, label: who keeps the same list}

records:
  supplies:
    key: item
    share: team
    fields:
      item: text
      quantity: {type: number, min: 0}
      unit: text?
      minimum: {type: number?, min: 0}
      place: text?

values:
  low: where(supplies, quantity < minimum)

forms:
  stock: {label: Add or recount, adds: supplies}
  take:
    fields: {what: text, amount: {type: number, min: 0}}
    do:
      - refuse: There is not that much $what.
        if: count(where(supplies, item == what and quantity >= amount)) == 0
      - {update: supplies, where: item == what, with: {quantity: "${quantity - amount}"}}
  receive:
    fields: {what: text, amount: {type: number, min: 0}}
    do:
      - refuse: $what is not listed; add it first.
        if: count(where(supplies, item == what)) == 0
      - {update: supplies, where: item == what, with: {quantity: "${quantity + amount}"}}
  remove:
    fields: {what: text}
    do:
      - refuse: $what is not listed.
        if: count(where(supplies, item == what)) == 0
      - {remove: supplies, where: item == what}

rules:
  - changed: count(low)
    do:
      run: notify
      with: {text: "$low.item is down to $low.quantity; ${count(low)} running low."}
      if: count(low) > was

view:
  - alert: ${count(low)} running low.
    if: count(low) > 0
  - table: sort(supplies, item)
    limit: 100
    columns:
      Item: $item
      In store: $quantity $unit ${if(quantity < minimum, '(low)', '')}
      Place: $place
    empty: Nothing is listed.

fixtures:
  rows:
    supplies:
      - {item: Water, quantity: 120, unit: litres, minimum: 200, place: Shed}
      - {item: Blankets, quantity: 45, minimum: 20, place: Hall}
      - {item: Diesel, quantity: 62.5, unit: litres, place: Barn}
  tests:
    running low is told once:
      - {press: stock, with: {item: Cots, quantity: 10, minimum: 5}, runs: []}
      - {press: take, with: {what: cots, amount: 11}, refused: not that much}
      - {press: take, with: {what: cots, amount: 6}, runs: Cots is down to 4}
      - {press: take, with: {what: cots, amount: 4}, runs: [], shows: Cots | 0 (low)}
      - {press: receive, with: {what: COTS, amount: 20}, hides: low}
