format: 1
name: check-in
title: Team check-in
description: >-
  Tell your coordinator how you are with one press, and see whether it arrived.
  A check-in is ordinary mail, so the coordinator can read it without this app.

inputs:
  coordinator: {type: contact, label: who receives your check-ins}

policy:
  runs_per_day: 100  # one every 15 minutes, and a few to spare

view:
  - type: text
    text: Check-ins go to $coordinator. Only "delivered" means that one has arrived.

  - type: actions
    buttons:
      ok:
        label: OK
        fields:
          note: {label: Where you are, optional: yes}
        action: message.send
        args: {to: $coordinator, text: "Check-in: OK. $note"}
      delayed:
        label: Delayed
        fields:
          note: {label: When to expect you, optional: yes}
        action: message.send
        args: {to: $coordinator, text: "Check-in: delayed. $note"}
      help:
        label: Need help
        fields:
          note: {label: Where you are and what you need, optional: yes}
        action: message.send
        args: {to: $coordinator, text: "Check-in: NEED HELP. $note"}

  - type: table
    label: My check-ins
    query: mail.outbox
    where:
      - {field: to, equals: $coordinator}
      - {field: text, starts_with: "Check-in:"}
    limit: 5
    columns:
      - {label: When, field: age_s, format: age}
      - {label: State, field: state, format: delivery}
      - {label: Message, field: text}
    empty: You have not checked in yet.

  # Calls for help have a table of their own, so that a later OK cannot hide one.
  - type: table
    label: Calls for help received
    query: mail.inbox
    where:
      - {field: text, starts_with: "Check-in: NEED HELP"}
    columns:
      - {label: When, field: age_s, format: age}
      - {label: Who, field: from}
      - {label: Message, field: text}
    empty: None.

  - type: table
    label: Latest from each person
    query: mail.inbox
    where:
      - {field: text, starts_with: "Check-in:"}
    newest_per: from
    limit: 100
    columns:
      - {label: When, field: age_s, format: age}
      - {label: Who, field: from}
      - {label: Message, field: text}
    empty: Nobody has checked in with you.

fixtures:
  inputs: {coordinator: Base}
  rows:
    mail.outbox:
      - {to: Base, text: "Check-in: OK. At the trailhead", state: delivered, age_s: 9000}
      - {to: Base, text: "Check-in: delayed. Back by 17:30", state: relay_custody, age_s: 420}
    mail.inbox:
      - {from: Ridge team, text: "Check-in: OK.", age_s: 7500}
      - {from: Creek team, text: "Check-in: NEED HELP. Sprained ankle at the ford", age_s: 1500}
      - {from: Ridge team, text: "Check-in: OK. Heading to the ford", age_s: 30}
