name: positions
title: Team positions
description: Where everyone last said they were, with distance and bearing. It needs no map data.
version: 2

inputs:
  team: {type: contact?, label: who keeps the same map}
  gps: {type: sensor?, label: this node's position}

queries:
  fix:
    from: sensors.$gps
    fields: {latitude: number, longitude: number, within_m: number, time: time}

records:
  places:
    key: by
    share: team
    fields: {latitude: number, longitude: number, note: text?}

values:
  fresh: where(fix, not past(time + 30m))

forms:
  send:
    label: Send my GPS fix
    fields: {note: text?}
    adds: places
    with: {latitude: $fix.latitude, longitude: $fix.longitude, note: $note}
    do:
      - refuse: There is no fresh fix; type the position.
        if: not known(fix.latitude) or past(fix.time + 30m)
      - add: places
        with:
          latitude: $fix.latitude
          longitude: $fix.longitude
          note: within about ${round(fix.within_m, 0)} m. $note
        if: fix.within_m > 0
  report:
    label: Type a position
    keywords: pos
    guests: yes
    adds: places
    do: {refuse: That is not on Earth., if: abs(latitude) > 90 or abs(longitude) > 180}
  forget:
    label: Take me off
    guests: yes
    do: {remove: places, where: by == it.by}

view:
  - map: places
    from: fresh
    item: $by, ${ago(at)}${if(known(note), ', ', '')}$note
    limit: 50
    empty: No positions yet.
  - alert: This node's fix is within about ${round(fresh.within_m, 0)} m, and so are the distances.
    if: fresh.within_m > 0

fixtures:
  inputs: {gps: gps}
  rows:
    fix: {latitude: 46.55, longitude: 7.98, time: 2m ago}
    places:
      - {by: Ridge team, latitude: 46.571, longitude: 7.995, at: 40m ago}
      - {by: Creek team, latitude: 46.546, longitude: 7.941, note: at the ford, at: 12m ago}
      - {by: Road team, latitude: 46.548, longitude: 7.984, at: 1m ago}
  tests:
    distance and bearing from here:
      - {press: send, refused: no fresh fix}
      - {read: fix, with: {latitude: 10, longitude: 20}}
      - {say: pos 10.1; 20; hut, as: Ana, guest: yes, hides: hut}
      - {press: send, shows: "Ana, just now, hut: 11.1 km N (0°)"}
      - {say: pos 95; 20, as: Ana, guest: yes, refused: not on Earth}
