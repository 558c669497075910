name: roll-call
title: Roll call
description: Call the roll, and see who has answered and who is still missing.

inputs:
  team: {type: contact?, label: who keeps the same roll}
  wait: {type: duration, default: 15m}

records:
  roll:
    key: name
    share: team
    fields: {name: text, answered: time?}
  calls: {share: team, keep: 20}

values:
  missing: where(roll, not known(answered) or answered < calls.at)

forms:
  here:
    keywords: [here, present]
    guests: yes
    adds: roll
    with: {name: $by, answered: $now}
  call: {label: Call the roll, adds: calls}
  expect:
    label: Expect someone
    fields: {who: text}
    do: {add: roll, with: {name: $who}}
  mark:
    label: Answer for someone
    adds: roll
    with: {answered: $now}
  excuse:
    fields: {who: text}
    do: {remove: roll, where: name == who}

rules:
  - added: calls
    do: {run: notify, with: {text: $by calls the roll.}}
  - when: past(calls.at + wait)
    do:
      run: notify
      with: {text: "Roll call: ${count(missing)} of ${count(roll)} missing."}

view:
  - text: Called ${ago(calls.at)}. Reply HERE.
    if: count(calls) > 0
    guests: yes
  - progress: count(roll) - count(missing)
    of: count(roll)
    label: Answered
    empty: Nobody is on the roll.
  - list: sort(missing, name)
    item: $name
    label: Missing
    limit: 200
    empty: Nobody.

fixtures:
  rows:
    calls: {at: 10m ago, by: Base}
    roll:
      - {name: Ana, answered: 8m ago}
      - {name: Ben, answered: 1d ago}
      - {name: Cleo, answered: 2m ago}
      - {name: Dev}
  tests:
    each call starts afresh:
      - {press: expect, with: {who: Ben}}
      - {press: call, runs: calls the roll}
      - {wait: 1m, say: Here!, as: Ana, guest: yes}
      - {wait: 1h, runs: 1 of 2 missing, shows: "Missing: - Ben"}
      - {press: call, shows: 0 of 2}
      - {wait: 1h, runs: 2 of 2 missing}
