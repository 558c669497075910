name: checklist
title: Shared checklist
description: One list that everyone ticks.

inputs:
  team: {type: contact?, label: who keeps the same list}

records:
  tasks:
    key: task
    share: team
    fields:
      task: text
      done: {type: yesno, default: no}
      added: time

forms:
  add: {label: Add a task, adds: tasks, with: {done: no, added: $now}}
  tick:
    label: Tick or untick
    fields:
      which: {label: Task}
    do:
      - refuse: There is no task $which.
        if: count(where(tasks, task == which)) == 0
      - {update: tasks, where: task == which, with: {done: "${not done}"}}
  reset:
    label: Untick all
    do: {update: tasks, where: done, with: {done: no}}
  clear:
    label: Remove the ticked
    do: {remove: tasks, where: done}

view:
  - progress: count(where(tasks, done))
    of: count(tasks)
    label: Done
    if: count(tasks) > 0
  - checklist: sort(tasks, added)
    item: $task
    done: done
    toggle: tick
    limit: 100
    empty: No tasks yet.

fixtures:
  rows:
    tasks:
      - {task: Fuel the generator, done: yes, added: 3h ago}
      - {task: Raise the antenna, done: yes, added: 2h ago}
      - {task: Test the spare radio, added: 1h ago}
  tests:
    ticked, unticked and cleared:
      - {press: add, with: {task: Fuel}}
      - {press: add, with: {task: Water}, shows: 0 of 2}
      - {press: tick, with: {which: fuel}, shows: ["[x] Fuel", "[ ] Water"]}
      - {press: tick, with: {which: Food}, refused: no task}
      - {press: clear, hides: Fuel, shows: 0 of 1}
