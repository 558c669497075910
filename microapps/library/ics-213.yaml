name: ics-213
title: ICS-213 general message
description: Messages matched with their replies. Number them by station, as in EOC-007.
version: 2

inputs:
  net: {type: contact?, label: who gets the messages}

records:
  messages:
    share: net
    fields:
      number: text
      incident: text?
      to: text
      from: text
      subject: text
      date: {type: time, default: now}
      message: lines
      approved_by: text?
  replies:
    share: net
    fields:
      number: text
      reply: lines
      replied_by: text?
      reply_to: text?
      message_id: text?

forms:
  send:
    label: New message
    keywords: ics213
    guests: yes
    adds: messages
    do:
      refuse: Number $number is taken.
      if: count(where(messages, number == it.number)) > 1
  reply:
    # Stations that are out of touch can take one number, so a reply names its message by id.
    fields:
      which: {type: text?, label: "Its sender or subject, if two have that number"}
    adds: replies
    with:
      reply_to: >-
        ${where(messages, number == it.number and (which == '' or which == from or which == subject)).from}
      message_id: >-
        ${where(messages, number == it.number and (which == '' or which == from or which == subject)).id}
    do:
      - refuse: There is no message $number.
        if: count(where(messages, number == it.number)) == 0
      - refuse: >-
          Number $number is from ${join(where(messages, number == it.number), from, ' and from ')}.
          Name the sender or the subject of just one.
        if: >-
          count(where(messages,
          number == it.number and (which == '' or which == from or which == subject))) != 1

rules:
  - added: messages
    do:
      run: notify
      with: {text: "Message $number to $to: $subject"}
  - added: replies
    do:
      - run: notify
        with: {text: "Reply to $number: $reply"}
        if: count(where(messages, number == it.number and id != message_id)) == 0
      - run: notify
        with: {text: "Reply to $reply_to's $number: $reply"}
        if: count(where(messages, number == it.number and id != message_id)) > 0

view:
  - table: reverse(messages)
    columns:
      No.: $number
      Date: $date
      From: $from
      To: $to
      Subject: $subject
      Message: $message
      Incident: $incident
      Approved: $approved_by
      Reply: >-
        ${join(where(where(replies, number == it.number), message_id == '' or message_id == it.id),
        reply, ' / ')}
        ${if(count(where(messages, number == it.number)) > 1
        and count(where(where(replies, number == it.number), message_id == '')) > 0,
        '(may answer the other message with this number)', '')}
    empty: No messages yet.

policy:
  runs_per_day: 500

fixtures:
  inputs: {net: County net}
  rows:
    messages:
      - {number: 007, to: Logistics, from: Shelter 2, subject: Cots, date: 50m ago,
         message: Can you send 40 cots before dark?}
      - {number: 008, to: Planning, from: Shelter 2, subject: Head count, date: 5m ago,
         message: 112 people and 9 pets.}
    replies:
      - {number: 007, reply: Yes. The truck leaves at 14:00.}
  tests:
    values stay as they were typed:
      - press: send
        with: {number: 007, to: EOC, from: Shelter, subject: 0, message: "Cots?\nWater?"}
        runs: "Message 007 to EOC: 0"
      - {press: reply, with: {number: 7, reply: NO}, refused: no message 7}
      - {press: reply, with: {number: 007, reply: NO}, shows: 0 | Cots? Water? | NO}
