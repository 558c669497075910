name: check-in
title: Team check-in
description: Say how you are with one word. Whoever stays silent too long is reported overdue.
version: 2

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

# A check-in that is dated in the future was taken by a wrong clock, and may be of any age.
values:
  late: where(people, status != 'home' and (past(at + interval) or not past(at - 5m)))
  calls: where(people, status == 'NEED HELP')

# Whoever needs help stays so, with their note, until they say `safe now`.
forms:
  ok:
    label: OK
    keywords: ok
    guests: yes
    fields: {note: text?}
    adds: people
    with:
      status: ${either(where(calls, by == it.by).status, 'OK')}
      note: ${where(calls, by == it.by).note} $note
    do:
      reply: Recorded, but you still show as NEED HELP. If that is over, say SAFE NOW.
      if: count(where(calls, by == it.by)) > 0
  delayed:
    keywords: delayed
    guests: yes
    fields: {note: text?}
    adds: people
    with:
      status: ${either(where(calls, by == it.by).status, 'delayed')}
      note: ${where(calls, by == it.by).note} $note
    do:
      reply: Recorded, but you still show as NEED HELP. If that is over, say SAFE NOW.
      if: count(where(calls, by == it.by)) > 0
  help:
    label: Need help
    keywords: need help
    guests: yes
    calls_for_help: yes
    fields: {note: text?}
    adds: people
    with:
      status: NEED HELP
      note: ${where(calls, by == it.by).note} $note
  home:
    label: Back home
    keywords: back home
    guests: yes
    fields: {note: text?}
    adds: people
    with:
      status: ${either(where(calls, by == it.by).status, 'home')}
      note: ${where(calls, by == it.by).note} $note
    do:
      reply: Recorded, but you still show as NEED HELP. If that is over, say SAFE NOW.
      if: count(where(calls, by == it.by)) > 0
  safe:
    label: Safe now
    keywords: safe now
    guests: yes
    stands_down: yes
    adds: people
    with: {status: OK, note: ""}
  take_off:
    label: Take someone off the board
    fields: {who: text}
    do: {remove: people, where: by == who}

rules:
  - added: people
    do:
      run: message.send
      with: {to: $coordinator, text: "Check-in from $by: $status. $note"}
  - each: people
    when: status != 'home' and (past(at + interval) or not past(at - 5m))
    do:
      - run: notify
        with:
          text: >-
            $by is overdue, last heard
            ${if(past(at), ago(at), 'at an unknown time (the clock was set back)')}.
          urgent: yes
      - run: message.send
        with:
          to: $coordinator
          text: >-
            $by is overdue, last heard
            ${if(past(at), ago(at), 'at an unknown time (the clock was set back)')}.
    clear:
      - run: notify
        with: {text: $by has checked in.}
        if: status != 'NEED HELP' and at != was_at

view:
  - alert: $calls.by needs help. $calls.note
    level: danger
    if: count(calls) == 1
  - alert: "${count(calls)} need help: ${join(calls, by)}."
    level: danger
    if: count(calls) > 1
  - alert: "${count(late)} overdue: ${join(late, by)}."
    if: count(late) > 0
  - buttons: [ok, delayed, help, home, safe]
  - table: sort(people, status != 'NEED HELP')
    limit: 100
    columns:
      Who: $by
      Status: >-
        ${if(status == 'home' or (past(at - 5m) and not past(at + interval)), status,
        if(status == 'NEED HELP', 'NEED HELP, OVERDUE', 'OVERDUE'))}
      Heard: ${if(past(at - 5m), ago(at), 'unknown (the clock was set back)')}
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
    a call for help is no all-clear:
      - {say: ok, as: Ben}
      - {wait: 3h, runs: Ben is overdue}
      - {say: need help, as: Ben, runs: emergency.call}
      - {wait: 3h, runs: Ben is overdue}
      - {say: ok, as: Ben, runs: []}
    a call for help stands until its caller is safe:
      - {say: need help twisted knee, as: Ana, runs: emergency.call twisted knee}
      - {say: ok, as: Ana, replies: still show as NEED HELP, shows: Ana needs help. twisted knee}
      - {wait: 3h, say: need help, as: Ben, shows: ["need help: Ana, Ben", "NEED HELP, OVERDUE"]}
      - {say: safe now, as: Ben, runs: emergency.stand_down, shows: Ben | OK}
