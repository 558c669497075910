name: poll
title: Poll
description: One question, and one vote each. Votes are not secret from the nodes that keep them.

inputs:
  group: {type: contact?, label: who keeps the same poll}

records:
  polls:
    share: group
    keep: 20
    fields: {question: text, a: text, b: text, c: text?, d: text?}
  votes:
    key: by
    share: group
    fields: {choice: A | B | C | D, poll: text}

values:
  current: where(polls, id == polls.id)
  cast: where(votes, poll == current.id)

forms:
  vote:
    keywords: vote
    guests: yes
    adds: votes
    with: {poll: $current.id}
    do:
      - refuse: That is not one of the answers.
        if: count(polls) == 0 or choice == 'C' and current.c == '' or choice == 'D' and current.d == ''
      - reply: Your vote for $choice is counted.
  ask: {label: Ask a question, adds: polls}

view:
  - list: current
    item: >-
      $question A: $a, B: $b${if(known(c), ', C: ', '')}$c${if(known(d), ', D: ', '')}$d
    empty: No question has been asked.
    guests: yes
  - chart: sort(tally(cast, choice), -total)
    x: if(key == 'A', current.a, if(key == 'B', current.b, if(key == 'C', current.c, current.d)))
    y: total
    label: Votes
    empty: None yet.
    guests: yes

fixtures:
  rows:
    polls: {id: first, question: When shall we meet?, a: Saturday, b: Sunday, c: Next week}
    votes:
      - {by: Ana, choice: A, poll: first}
      - {by: Ben, choice: B, poll: first}
      - {by: Cleo, choice: A, poll: first}
  tests:
    one vote each:
      - {press: ask, with: {question: Soup?, a: YES, b: NO}}
      - {say: vote a, as: Ana, guest: yes, replies: counted, shows: "YES: 1"}
      - {say: vote c, as: Ana, guest: yes, refused: not one of, shows: "YES: 1"}
      - {say: vote b, as: Ana, guest: yes, shows: "NO: 1", hides: "YES: 1"}
      - {press: ask, with: {question: Bread?, a: YES, b: NO}, shows: None yet}
