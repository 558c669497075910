name: check-in
title: Team check-in
description: Say how you are with one word. Whoever stays silent too long is reported overdue.

inputs:
  team: {type: contact?, label: who keeps the same board}
  coordinator: {type: contact?, label: who is told by mail}
  interval: {type: duration, default: 2h}

queries:
  mail: {from: mail.outbox, fields: {to: text, text: text, state: text}}

records:
  people:
    key: by
    share: team
    fields:
      status: OK | delayed | NEED HELP | home
      note: text?

values:
  late: where(people, status != 'home' and past(at + interval))
  calls: where(people, status == 'NEED HELP')

forms:
  ok:
    label: OK
    keywords: ok
    guests: yes
    adds: people
    with: {status: OK}
  delayed:
    keywords: delayed
    guests: yes
    adds: people
    with: {status: delayed}
  help:
    label: Need help
    keywords: need help
    guests: yes
    adds: people
    with: {status: NEED HELP}
  home:
    label: Back home
    keywords: back home
    guests: yes
    adds: people
    with: {status: home}

rules:
  - added: people
    do:
      run: message.send
      with: {to: $coordinator, text: "Check-in from $by: $status. $note"}
  - each: people
    when: status != 'home' and past(at + interval)
    do:
      - run: notify
        with: {text: "$by is overdue, last heard ${ago(at)}.", urgent: yes}
      - run: message.send
        with: {to: $coordinator, text: "$by is overdue, last heard ${ago(at)}."}
    clear:
      - run: notify
        with: {text: $by has checked in.}
  - each: people
    when: status == 'NEED HELP'
    do:
      - run: notify
        with: {text: $by needs help. $note, urgent: yes}

view:
  - alert: $calls.by needs help. $calls.note
    level: danger
    if: count(calls) > 0
  - alert: ${count(late)} overdue.
    if: count(late) > 0
  - buttons: [ok, delayed, help, home]
  - table: people
    limit: 100
    columns:
      Who: $by
      Status: ${if(status != 'home' and past(at + interval), 'OVERDUE', status)}
      Heard: ${ago(at)}
      Note: $note
    empty: Nobody has checked in.
  - list: reverse(where(mail, to == coordinator and starts(text, 'Check-in')))
    item: $text (${delivery(state)})
    label: Mail
    limit: 3
    if: known(coordinator)

policy:
  runs_per_day: 100

fixtures:
  inputs: {team: Searchers}
  rows:
    people:
      - {by: Ridge team, status: OK, note: Heading to the ford, at: 3h ago}
      - {by: Creek team, status: NEED HELP, note: Sprained ankle at the ford, at: 25m ago}
      - {by: Road team, status: delayed, note: "Back by 17:30", at: 7m ago}
  tests:
    one alert for whoever is overdue:
      - {say: ok, as: Ana, guest: yes, runs: []}
      - {say: OK at the ford, as: Ben, guest: yes}
      - {wait: 1h, say: back home, as: Ana, guest: yes, hides: Ben}
      - {wait: 9h, runs: Ben is overdue, shows: OVERDUE}
      - {say: Ok!, as: Ben, guest: yes, runs: Ben has checked in}
    a call for help is urgent:
      - {say: need help twisted knee, as: Ana, runs: Ana needs help. twisted knee yes}
