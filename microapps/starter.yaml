# Next: waypost app try FILE, then `app test` and `app check`. The reference is docs/app-reference.md.
name: my-app
title: My app

inputs:  # asked for once, at install
  keeper: {type: contact?, label: who is told by mail}

records:  # what it keeps
  notes:
    fields: {note: text}

forms:  # what people can do
  add:
    label: Add a note
    adds: notes
    do:
      run: message.send
      with: {to: $keeper, text: "$by noted: $note"}

view:  # what it shows
  - timeline: notes
    item: $note ($by)
    empty: No notes yet.

fixtures:  # sample data and tests
  inputs: {keeper: Maya}
  rows:
    notes:
      - {note: The gate is shut, by: Ana, at: 10m ago}
  tests:
    a note is kept and sent:
      - press: add
        with: {note: Hello}
        runs: "Maya Me noted: Hello"
        shows: Hello
