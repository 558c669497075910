name: bulletin-board
title: Bulletin board
description: Notices that anyone in reach can read and post, and that lapse by themselves.

inputs:
  neighbours: {type: contact?, label: who keeps the same board}
  lifetime: {type: duration, default: 14d}

records:
  posts:
    share: neighbours
    keep: 500
    fields: {notice: lines}

forms:
  post:
    keywords: post
    guests: yes
    adds: posts
    do: {reply: Posted.}
  withdraw:
    label: Withdraw my last
    guests: yes
    do: {remove: posts, where: "id == where(posts, by == it.by).id"}
  take_down:
    fields:
      words: {label: Words in the notice}
    do:
      - refuse: Those words are not in exactly one notice.
        if: count(where(posts, contains(notice, words))) != 1
      - {remove: posts, where: "contains(notice, words)"}

view:
  - timeline: where(posts, not past(at + lifetime))
    item: $notice ($by)
    limit: 50
    empty: No notices.
    guests: yes

fixtures:
  rows:
    posts:
      - {by: Ana, notice: Seed swap at the hall on Saturday., at: 3d ago}
      - {by: Ben, notice: The lower bridge is closed until Friday., at: 5h ago}
      - {by: Cleo, notice: "Found: a brown dog, near the school.", at: 20m ago}
  tests:
    notices are withdrawn or lapse:
      - {say: post Bridge closed, as: Ana, guest: yes, replies: Posted}
      - {say: post Eggs for sale, as: Ben, guest: yes, shows: Bridge closed (Ana)}
      - {press: withdraw, as: Ana, guest: yes, hides: Bridge, shows: Eggs}
      - {press: take_down, with: {words: eggs}, guest: yes, refused: unknown button}
      - {wait: 15d, shows: No notices}
