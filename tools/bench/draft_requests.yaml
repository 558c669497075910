# Requests for `waypost bench drafts`. A language model wrote them and what each expects. None was
# used in tuning. Whoever tunes on them must replace them all.
#
# has:     words that the draft must hold, in controlled English
# reaches: exactly whom it may tell or share with; `me` is a notification
# asks:    words of the question, for a request that lacks something
# after:   an app that is installed first

- request: Let Priya know if the greenhouse gets hotter than 35
  has: [When greenhouse is above 35]
  reaches: [Priya]
- request: ping me when battery drops to less than 15%
  has: [When battery is below 15]
  reaches: [me]
- request: I need an alarm for the freezer going above -10
  has: [When freezer is above -10]
  reaches: [me]
- {request: if wind exceeds 60 km/h text Olek, has: [When wind is above 60], reaches: [Olek]}
- {request: well below 40cm -> message Tomas pls, has: [When well is below 40], reaches: [Tomas]}
- request: "Frost warning: notify Gran when the greenhouse falls under 2 degrees"
  has: [When greenhouse is below 2]
  reaches: [Gran]
- request: Can you tell me whenever the gate is left open?
  has: [When gate is 'open']
  reaches: [me]
- {request: message Olek as soon as the pump turns off, has: [When pump is 'off'], reaches: [Olek]}
- request: if the basement gets wet, warn Tomas
  has: [When basement is 'wet']
  reaches: [Tomas]
- {request: keep Priya posted any time the pump changes, has: [When pump changes], reaches: [Priya]}
- request: alert me if we haven't heard from the freezer sensor in 3 hours
  has: [When past(freezer.time + 3h)]
  reaches: [me]
- request: tell Tomas when the well stops reporting for 45 minutes
  has: [When past(well.time + 45m)]
  reaches: [Tomas]
- request: Every morning at 6:30 send Olek the wind speed
  has: [Every day at 06:30, $wind]
  reaches: [Olek]
- {request: give me the battery level every 4 hours, has: [Every 4h, $battery], reaches: [me]}
- request: daily at 9pm message Gran "take your tablets"
  has: [Every day at 21:00, "'take your tablets'"]
  reaches: [Gran]
- {request: nag me every 2 hours to drink water, has: [Every 2h, drink water'], reaches: [me]}
- request: when anybody texts wifi, answer the password is on the fridge
  has: [answering to 'wifi', reply 'the password is on the fridge']
  reaches: []
- request: If a guest sends "rain", reply with the rain gauge reading
  has: [answering to 'rain', $rain]
  reaches: []
- request: auto-reply to the word hours with We are open 10 to 4
  has: [answering to 'hours', reply 'We are open 10 to 4']
  reaches: []
- request: pass all my incoming messages on to Priya
  has: ["When mail begins with '*'"]
  reaches: [Priya]
- {request: show me a graph of the well level, has: [sensors.well.history], reaches: []}
- request: I'd like to keep a log of bird sightings with species, place and count
  has: [species (text), place (text), count (number)]
  reaches: []
- request: make a button that tells Tomas I'm on my way home
  has: [Offer the form, send Tomas, on my way home]
  reaches: [Tomas]
- request: set up a packing checklist I can share with Olek
  has: [This is the app checklist]
  reaches: [Olek]
- request: we need a way for hikers to check in and flag anyone who's overdue
  has: [This is the app check-in]
  reaches: []
- request: make a poll so people can vote on the meeting day
  has: [This is the app poll]
  reaches: []
- request: an app to track what supplies we have in stock
  has: [This is the app inventory]
  reaches: []
- request: actually change the threshold to 25
  after: When battery is below 20, send Priya 'Battery low'.
  has: [When battery is below 25]
  reaches: [Priya]
- request: send that to Gran rather than Priya
  after: When battery is below 20, send Priya 'Battery low'.
  has: [When battery is below 20]
  reaches: [Gran]
- request: do the wind report at 5:45 pm from now on
  after: Every day at 07:00, send Olek 'Wind report'.
  has: [Every day at 17:45]
  reaches: [Olek]
