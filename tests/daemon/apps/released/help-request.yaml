name: help-request
title: Help requests
description: Ask your group for help, see who is coming, and stand down. Not an emergency service.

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
    fields:
      details: {type: text?, label: What and where}
    do:
      - add: calls
        with: {caller: $by, need: "${either(details, 'no details')}", open: yes, helper: ""}
      - reply: Recorded. Nobody has acknowledged it yet.
  acknowledge:
    fields: {who: text}
    do:
      - refuse: $who has no open request.
        if: count(where(calls, open and caller == who)) == 0
      - {update: calls, where: caller == who, with: {helper: $by}}
  stand_down:
    keywords: stand down
    guests: yes
    do: {update: calls, where: caller == it.by, with: {open: no}}
  close:
    label: Stand down for someone
    fields: {who: text}
    do: {update: calls, where: caller == who, with: {open: no}}

rules:
  - each: calls
    when: open and helper == ''
    do:
      run: notify
      with: {text: "$caller needs help: $need", urgent: yes}
  - each: calls
    when: open and helper != ''
    do:
      run: notify
      with: {text: $helper is helping $caller.}
  - each: calls
    when: not open
    do:
      run: notify
      with: {text: $caller has stood down.}
  - each: calls
    when: open and helper == '' and past(at + 15m)
    do:
      run: notify
      with: {text: Nobody has answered $caller., urgent: yes}

view:
  - alert: "$waiting.caller needs help: $waiting.need"
    level: danger
    if: count(waiting) > 0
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
      - {say: REQUEST stuck at the ford, as: Ana, guest: yes, runs: "Ana needs help: stuck"}
      - {wait: 1h, runs: Nobody has answered Ana}
      - {press: acknowledge, with: {who: Bob}, refused: no open request}
      - {press: acknowledge, with: {who: ana}, as: Base, runs: Base is helping Ana}
      - {say: stand down, as: Ben, guest: yes, runs: [], shows: Base is helping, hides: ford}
      - {say: stand down, as: Ana, guest: yes, runs: Ana has stood down}
      - {say: request, as: Ana, guest: yes, runs: "Ana needs help: no details"}
