name: help-request
title: Help requests
description: Ask your group for help, see who is coming, and stand down. Not an emergency service.
version: 2

inputs:
  team: {type: contact?, label: who keeps the same board}

records:
  calls:
    key: caller
    share: team
    fields: {caller: text, need: text, open: yesno, helper: text?}

values:
  waiting: where(calls, open and helper == '')

forms:
  ask:
    label: Ask for help
    keywords: request
    guests: yes
    calls_for_help: yes
    fields:
      details: {type: text?, label: What and where}
    do:
      add: calls
      with: {caller: $by, need: "${either(details, 'no details')}", open: yes, helper: ""}
  acknowledge:
    label: I am helping
    fields: {who: text}
    do:
      - refuse: $who has no open request.
        if: count(where(calls, open and caller == who)) == 0
      - {update: calls, where: caller == who, with: {helper: $by}}
      - reply: >-
          This only marks the board. To tell $who, the call itself still needs acknowledging:
          find its ID with `waypost emergency list`, then run `waypost emergency acknowledge ID`.
  stand_down:
    keywords: stand down
    guests: yes
    stands_down: yes
    do: {update: calls, where: open and caller == it.by, with: {open: no}}
  close:
    label: Take someone off the board
    fields: {who: text}
    do: {update: calls, where: open and caller == who, with: {open: no}}

rules:
  - each: calls
    when: open and helper != ''
    do:
      run: notify
      with: {text: $helper is helping $caller.}

view:
  - alert: "$waiting.caller needs help: $waiting.need"
    level: danger
    if: count(waiting) == 1
  - alert: "${count(waiting)} need help: ${join(waiting, caller)}."
    level: danger
    if: count(waiting) > 1
  - table: where(calls, open)
    columns: {Who: $caller, Helper: "${either(helper, 'nobody yet')}", Need: $need}
    empty: No open requests.
  - list: where(calls, open and helper != '')
    item: $helper is helping $caller.
    if: count(where(calls, open and helper != '')) > 0
    guests: yes

policy:
  runs_per_day: 200

fixtures:
  rows:
    calls:
      - {caller: Ana, need: Flat tyre on the quarry road, open: yes, helper: Base, at: 40m ago}
      - {caller: Ben, need: Out of water at the north hut, open: yes, at: 3m ago}
  tests:
    asked, acknowledged and stood down:
      - {say: REQUEST stuck at the ford, as: Ana, guest: yes, runs: emergency.call stuck}
      - {wait: 1h, runs: [], shows: "Ana needs help: stuck"}
      - {press: acknowledge, with: {who: Bob}, refused: no open request}
      - press: acknowledge
        with: {who: ana}
        as: Base
        runs: Base is helping Ana
        replies: still needs acknowledging
      - {say: stand down, as: Ben, guest: yes, shows: Base is helping, hides: ford}
      - {say: stand down, as: Ana, guest: yes, runs: emergency.stand_down, hides: helping}
      - {say: request, as: Ana, guest: yes, runs: emergency.call Ask for help}
      - {press: ask, as: Ben, shows: "2 need help: Ana, Ben"}
